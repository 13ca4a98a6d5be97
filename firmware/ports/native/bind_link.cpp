// Virtual boards and their sensors.

#include <nanobind/stl/array.h>
#include <nanobind/stl/vector.h>

#include "ports/native/bindings.h"
#include "ports/native/host_crypto.h"
#include "ports/native/virtual_board.h"

namespace hfedsl::native {
namespace {

// Each bench board's replies to its CBOR requests. No board may appear twice.
nb::list exchange(const std::vector<VirtualBoard*>& boards,
                  const std::vector<std::vector<nb::bytes>>& requests, size_t threads) {
  require(boards.size() == requests.size(), "a list of requests for each board");
  std::vector<std::vector<std::vector<uint8_t>>> replies(boards.size());
  in_parallel(boards.size(), threads, [&](size_t i) {
    for (const nb::bytes& request : requests[i]) {
      const Bytes reply = boards[i]->answer(view(request));
      replies[i].emplace_back(reply.begin(), reply.end());
    }
  });
  nb::list all;
  for (const auto& of_board : replies) {
    nb::list own;
    for (const auto& reply : of_board) own.append(to_python(reply.data(), reply.size()));
    all.append(own);
  }
  return all;
}

nb::bytes dump_flash(VirtualBoard& board) {
  std::vector<uint8_t> dump(kFlashPages * kPageBytes);
  for (size_t start = 0; start < dump.size(); start += kPageBytes) {
    board.flash().read(start, {dump.data() + start, kPageBytes});
  }
  return to_python(dump.data(), dump.size());
}

// Every stored window, each after its label.
nb::bytes stored_rows(const VirtualBoard& board) {
  const store::WindowStore& store = board.bench_wearable().store();
  std::vector<int8_t> rows;
  for (uint8_t page = 0; page < kStorePages; ++page) {
    for (uint8_t slot = 0; slot < store.page(page).count; ++slot) {
      rows.push_back(static_cast<int8_t>(store.page(page).label));
      rows.resize(rows.size() + store.window_bytes());
      store.read({page, slot}, &*(rows.end() - static_cast<ptrdiff_t>(store.window_bytes())));
    }
  }
  return to_python(rows.data(), rows.size());
}

// Where the windows of the latest batch stand among stored_rows(), as uint32.
nb::bytes batch_rows(const VirtualBoard& board) {
  const store::WindowStore& store = board.bench_wearable().store();
  std::array<uint32_t, kStorePages + 1> before{};
  for (size_t page = 0; page < kStorePages; ++page)
    before[page + 1] = before[page] + store.page(page).count;
  std::vector<uint32_t> rows;
  for (const store::WindowId id : board.bench_wearable().learner().batch())
    rows.push_back(before[id.page] + id.slot);
  return to_python(rows.data(), rows.size());
}

// The windows of the open batch, as augmentation left them.
nb::bytes batch_windows(const VirtualBoard& board) {
  const store::WindowStore& store = board.bench_wearable().store();
  const training::Learner& learner = board.bench_wearable().learner();
  privacy::Stream stream = learner.stream_for(privacy::Purpose::kAugmentation);
  std::vector<int8_t> windows(learner.batch().size * store.window_bytes());
  int8_t* window = windows.data();
  for (const store::WindowId id : learner.batch()) {
    store.read(id, window);
    learner.plan().augmentation.apply({window, store.window_bytes()}, stream);
    window += store.window_bytes();
  }
  return to_python(windows.data(), windows.size());
}

void bind_sensors(nb::module_& module) {
  nb::class_<VirtualSensors>(module, "VirtualSensors")
      .def("attach",
           [](VirtualSensors& sensors, uint8_t source, uint32_t rate_millihz, uint32_t full_scale) {
             sensors.attach(static_cast<live::Source>(source), {rate_millihz, full_scale});
           })
      .def("feed",
           [](VirtualSensors& sensors, const nb::bytes& frames) { sensors.feed(view(frames)); })
      .def("pass_time", &VirtualSensors::pass_time)
      .def_prop_ro("running",
                   [](const VirtualSensors& sensors) { return sensors.running().has_value(); })
      .def_prop_ro("waiting_frames", &VirtualSensors::waiting_frames)
      .def_prop_rw(
          "build_id",
          [](const VirtualSensors& sensors) {
            return to_python(sensors.build_id().data, sensors.build_id().size);
          },
          [](VirtualSensors& sensors, const nb::bytes& id) { sensors.set_build_id(view(id)); })
      .def_prop_rw("battery_millivolts", &VirtualSensors::battery_millivolts,
                   &VirtualSensors::set_battery_millivolts);
}

}  // namespace

void bind_link(nb::module_& module) {
  bind_sensors(module);
  nb::class_<VirtualBoard>(module, "VirtualBoard")
      .def("__init__",
           [](VirtualBoard* board, const nb::bytes& provisioning, const nb::bytes& entropy) {
             new (board) VirtualBoard(HostCrypto::instance(), view(provisioning), view(entropy));
           })
      .def("feed",
           [](VirtualBoard& board, const nb::bytes& bytes) {
             const Bytes answer = board.feed(view(bytes));
             return to_python(answer.data, answer.size);
           })
      .def("reset", &VirtualBoard::reset)
      .def("lend_spare_memory", &VirtualBoard::lend_spare_memory)
      .def("work", &VirtualBoard::work)
      .def_prop_ro("sensors", &VirtualBoard::sensors)
      .def_prop_ro("powered", &VirtualBoard::powered)
      .def_prop_ro("starts", &VirtualBoard::starts)
      .def_prop_ro("proved", &VirtualBoard::proved)
      .def("provision",
           [](VirtualBoard& board, const nb::bytes& record) { board.provision(view(record)); })
      .def("cut_power_at", [](VirtualBoard& board, size_t operation,
                              uint32_t seed) { board.flash().cut_power_at(operation, seed); })
      .def("wear", [](VirtualBoard& board) { return board.flash().wear(); })
      .def("watch_nonces",
           [](VirtualBoard& board) {
             return nb::make_tuple(board.watch_nonces().used(), board.watch_nonces().reused());
           })
      .def("dump_flash", dump_flash)
      .def("load_flash",
           [](VirtualBoard& board, const nb::bytes& dump) { board.flash().load(view(dump)); })
      .def("take_flash_of", &VirtualBoard::take_flash_of)
      .def("training_bytes",
           [](const VirtualBoard& board) { return board.bench_wearable().learner().board_bytes(); })
      .def("stored_rows", stored_rows)
      .def("batch_rows", batch_rows)
      .def("batch_windows", batch_windows);
  module.def("exchange", exchange);
  nb::class_<MemoryFlash::Wear>(module, "Wear")
      .def_ro("erases", &MemoryFlash::Wear::erases)
      .def_ro("operations", &MemoryFlash::Wear::operations)
      .def_ro("bytes_written", &MemoryFlash::Wear::bytes_written)
      .def_ro("rewritten_bytes", &MemoryFlash::Wear::rewritten_bytes);
  module.attr("LEDGER_ENTRY_BYTES") = store::Journal::footprint(sizeof(store::Ledger::Entry));
  module.attr("WINDOW_RECORD_OVERHEAD") = kTagBytes;
  module.attr("PAGE_BYTES") = kPageBytes;
  module.attr("FIRST_LEDGER_PAGE") = store::kFirstLedgerPage;
  module.attr("FIRST_ALERT_PAGE") = store::kFirstAlertPage;
  module.attr("FIRST_RECORD_PAGE") = store::kFirstRecordPage;
  module.attr("FIRST_MODEL_PAGE") = store::kFirstModelPage;
  bind_session(module);
  // A script may well end with a wearable in a global variable.
  nb::set_leak_warnings(false);
}

}  // namespace hfedsl::native
