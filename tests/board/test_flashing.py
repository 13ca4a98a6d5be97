import os
import re
from types import SimpleNamespace

import pytest
from desk import RECORD_AT, image_bytes, labelled_windows

from hfedsl import HfedslError
from hfedsl.board import flashing
from hfedsl.board.flashing import flash
from hfedsl.board.programmers import tool as tools
from hfedsl.link import channel
from hfedsl.link.firmware_image import firmware_image
from hfedsl.link.key_ring import KeyRing
from hfedsl.link.provisioning import RECORD_BYTES, settings_of
from hfedsl.model.recipe_file import load_recipe

WAYS = [
    ("dk", "nrfutil"),
    ("dk", "pyocd"),
    ("feather", "uf2"),
    ("xiao", "uf2"),
    ("feather", "adafruit-nrfutil"),
    ("xiao", "adafruit-nrfutil"),
]
REAL_PATH = os.environ["PATH"]
STRICT = {"noise": 0.22, "max_releases": 30, "min_group": 5, "small_group_noise": 0.05}


@pytest.fixture(autouse=True)
def one_try(monkeypatch):
    """The desk's boards start at once."""
    monkeypatch.setattr(flashing, "ANSWER_S", 0)


def tapped(board, **options):
    board.double_tap()
    return flash(**options)


def with_data(desk, model, tool=None):
    board = desk.plug(model)
    url = tapped(board, bench=True, erase=True, tool=tool).url
    assert labelled_windows(url, adding=7) == 7
    desk.build_id = b"build #2"
    return board, url


def refused(board, reason, /, **options):
    before = board.file.read_bytes()
    with pytest.raises(HfedslError, match=reason) as refusal:
        flash(**options)
    board.settle()
    assert board.file.read_bytes() == before
    assert "\n" not in str(refusal.value) and "\x1b" not in str(refusal.value)


def settings(board):
    return settings_of(board.read(RECORD_AT, RECORD_BYTES))


@pytest.mark.parametrize(("model", "tool"), WAYS)
def test_a_reflash_renews_the_code_and_keeps_mode_keys_and_data(desk, model, tool):
    board, url = with_data(desk, model, tool)
    assert url.startswith("serial:" if model == "dk" else "ble:")
    record = board.read(RECORD_AT, 4096)
    flashed = tapped(board, tool=tool)
    assert (flashed.build_id, flashed.bench, flashed.kept_data) == (b"build #2".hex(), True, True)
    assert board.read(RECORD_AT, 4096) == record
    assert labelled_windows(url) == 7


@pytest.mark.parametrize("options", [{"erase": True}, {"bench": False}])
def test_erasing_or_a_change_of_mode_leaves_no_data_and_no_old_key(desk, options):
    board, url = with_data(desk, "xiao")
    (old_key,) = KeyRing().names()
    flashed = tapped(board, **options)
    assert (flashed.bench, flashed.kept_data, flashed.floor) == (False, False, STRICT)
    assert labelled_windows(url) == 0
    assert len(KeyRing().names()) == 1 and KeyRing().names() != [old_key]


def test_a_board_flashed_elsewhere_keeps_its_data(desk, monkeypatch):
    board, url = with_data(desk, "feather")
    monkeypatch.setenv("HFEDSL_KEYS", str(desk.folder / "another computer"))
    assert tapped(board).kept_data
    assert labelled_windows(url) == 7


def test_the_study_and_the_floor_are_set_one_by_one_and_then_stay(desk):
    board = desk.plug("feather")
    assert not tapped(board, floor={"max_releases": "40"}).in_study
    study = SimpleNamespace(study_key=b"k" * 32, recipe=load_recipe("ecg"))
    assert tapped(board, study=study).in_study
    flashed = tapped(board, floor={"noise": 0.2})
    assert flashed.kept_data and flashed.in_study
    floor = STRICT | {"max_releases": 40, "noise": pytest.approx(0.2)}
    floor["small_group_noise"] = pytest.approx(0.05)
    assert settings(board) == {"bench": False, "authority": b"k" * 32, **floor}


def test_a_board_moves_to_another_study_only_if_it_is_erased(desk):
    board = desk.plug("dk")
    first, second = (
        SimpleNamespace(study_key=k * 32, recipe=load_recipe("ecg")) for k in (b"a", b"b")
    )
    flash(study=first)
    assert flash(study=first).kept_data
    refused(board, "in another study", study=second)
    assert not flash(study=second, erase=True).kept_data


def test_a_study_cannot_lower_the_floor_without_consent(desk):
    board = desk.plug("xiao")
    recipe = load_recipe("ecg", {"privacy.noise": 0.1, "privacy.max_releases": 50})
    study = SimpleNamespace(study_key=b"k" * 32, recipe=recipe)
    board.double_tap()
    refused(board, "add --floor noise=0.1 --floor max_releases=50$", study=study)
    assert flash(study=study, floor={"noise": "0.1", "max_releases": "50"}).in_study


def test_bad_options_change_nothing(desk):
    board = desk.plug("feather")
    board.double_tap()
    (desk.folder / "xiao.bin").write_bytes(image_bytes("xiao_nrf52840", b"12345678"))
    for reason, options in {
        "'noise'.*finite": {"floor": {"noise": "nan"}},
        "'min_group'.*2": {"floor": {"min_group": "1"}},
        "the keys are noise, max": {"floor": {"bench": "1"}},
        "floor from the recipe": {"floor": {"noise": 1}, "bench": True},
        "uf2 or adafruit-nrfutil, not 'pyocd'": {"tool": "pyocd"},
        "no board is 'dk'; name one of feather-": {"board": "dk"},
        "image is for 'xiao_nrf52840'": {"image": desk.folder / "xiao.bin"},
        "not a firmware.bin": {"image": desk.folder / "bin" / "pyocd"},
    }.items():
        refused(board, reason, **options)
    desk.has_radio = False
    refused(board, "no Bluetooth adapter")


@pytest.mark.parametrize(("model", "tool"), [WAYS[0], WAYS[2], WAYS[5]])
def test_a_tool_that_reports_success_and_wrote_nothing_is_found_out(desk, model, tool):
    board, _ = with_data(desk, model, tool)
    board.fail("does nothing")
    board.double_tap()
    refused(board, f"runs build {b'build #1'.hex()}, not {b'build #2'.hex()}", tool=tool)


def test_the_right_build_with_the_old_keys_is_no_success_and_they_still_work(desk):
    board, url = with_data(desk, "feather")
    desk.build_id = b"build #1"
    board.fail("does nothing")
    board.double_tap()
    refused(board, "is not confirmed: .*key", erase=True)
    assert labelled_windows(url) == 7


@pytest.mark.parametrize(
    ("model", "tool", "reason"),
    [
        ("dk", "nrfutil", r"nrfutil failed: .*tasks failed: \* \d+: \[jlink\]"),
        ("dk", "pyocd", "pyocd failed: .*transfer fault"),
        ("feather", "uf2", "is not confirmed: ble:hfedsl-5A6970 was not found"),
        ("xiao", "adafruit-nrfutil", "adafruit-nrfutil failed: .*No data received"),
    ],
)
def test_a_flash_that_is_cut_short_says_so_and_the_next_one_loses_nothing(
    desk, model, tool, reason
):
    board, url = with_data(desk, model, tool)
    board.fail("cut")
    with pytest.raises(HfedslError, match=reason):
        tapped(board, tool=tool)
    board.fail("")
    assert tapped(board, tool=tool).kept_data
    assert labelled_windows(url) == 7


def test_a_change_of_study_that_is_cut_short_leaves_the_keys(desk):
    board, url = with_data(desk, "dk", "pyocd")
    board.fail("cut")
    with pytest.raises(HfedslError, match="pyocd failed"):
        flash(study=SimpleNamespace(study_key=b"k" * 32), tool="pyocd")
    board.fail("")
    assert flash(tool="pyocd").kept_data
    assert labelled_windows(url) == 7


def test_a_silent_board_is_asked_again_until_it_answers(desk, monkeypatch):
    board, connect, tries = desk.plug("xiao"), desk.connect, []

    def slow_to_start(name):
        tries.append(name)
        return connect(name if len(tries) > 1 else "not yet")

    monkeypatch.setattr(flashing, "ANSWER_S", 600)
    monkeypatch.setattr(flashing.ble, "BleTransport", slow_to_start)
    assert tapped(board).url == f"ble:{tries[1]}"


def test_firmware_that_does_not_start_is_no_success(desk, monkeypatch):
    board = desk.plug("dk")
    board.fail("does nothing")
    monkeypatch.setattr(channel, "FIRST_ANSWER_S", 0.1)
    refused(board, "is not confirmed: .*gave no answer")


@pytest.mark.parametrize("tool", ["nrfutil", "pyocd"])
def test_a_locked_or_missing_probe_is_explained_and_nothing_is_erased(desk, tool):
    board = desk.plug("dk")
    board.put_softdevice("7.3.0")
    board.fail("locked")
    refused(board, f"the chip is locked. `{tool} .*1050275390.*` unlocks it", tool=tool, erase=True)
    board.fail("no probe")
    refused(board, f"{tool} failed: .*No (devices|connected debug probe)", tool=tool)


def test_a_tool_that_hangs_is_ended(desk, monkeypatch):
    board = desk.plug("dk")
    board.fail("hangs")
    monkeypatch.setattr(tools, "TIMEOUT_S", 0.1)
    refused(board, "nrfutil did not finish")


def test_it_takes_the_tool_that_is_there_or_names_those_that_would_do(desk):
    board, steps = desk.plug("dk"), []
    (desk.folder / "bin" / "nrfutil").unlink()
    flash(say=steps.append)
    assert "Writing it with pyocd" in steps
    (desk.folder / "bin" / "pyocd").unlink()
    refused(board, "nrfutil is not on PATH .*, and pyocd is not on PATH")


@pytest.mark.parametrize("shown", [(), range(0x26000, 0x28000, 256)], ids=["no drive", "old drive"])
def test_keys_that_cannot_be_read_are_not_overwritten_unasked(desk, monkeypatch, shown):
    board, _ = with_data(desk, "feather")
    board.double_tap(shown)
    refused(board, "cannot read the keys .* --erase", bench=True)
    monkeypatch.setenv("HFEDSL_KEYS", str(desk.folder / "another computer"))
    refused(board, "cannot read the keys .* --erase")


def test_data_that_this_version_cannot_keep_is_not_erased_unasked(desk):
    board, _ = with_data(desk, "xiao")
    moved = desk.folder / "moved.bin"
    moved.write_bytes(image_bytes("xiao_nrf52840", b"12345678", RECORD_AT - 0x1000))
    board.double_tap()
    refused(board, "as another version does; --erase", image=moved)
    board.poke(RECORD_AT + 4, b"\x63")
    board.double_tap()
    refused(board, "as another version does; --erase")


def test_keys_are_not_used_again_after_other_firmware(desk):
    board, _ = with_data(desk, "xiao")
    board.program(0x27000, b"blink" * 100)
    board.double_tap()
    refused(board, "has run other firmware .* --erase")
    assert not flash(erase=True).kept_data


def test_a_dk_gets_the_image_for_its_softdevice_and_never_loses_that(desk):
    board = desk.plug("dk")
    board.put_softdevice("7.3.0")
    plain = desk.folder / "plain.bin"
    plain.write_bytes(image_bytes("nrf52840_dk", b"12345678"))
    refused(board, "has S140 7.3.0, and the image is built for no SoftDevice", image=plain)
    flash(tool="pyocd")
    assert board.softdevice() == (0x27000, 0x123)
    assert board.read(0x27000, 5001) == image_bytes("nrf52840_dk_s140", desk.build_id)


def test_the_checkouts_image_and_its_record_go_where_its_header_says(desk, monkeypatch):
    board = desk.plug("dk")
    with monkeypatch.context() as toolchain:
        toolchain.setenv("PATH", REAL_PATH)
        image = firmware_image("nrf52840_dk")
    (desk.folder / "firmware.bin").write_bytes(image.code)
    assert flash(image=desk.folder / "firmware.bin").build_id == image.build_id.hex()
    assert board.read(0, len(image.code)) == image.code
    assert settings_of(board.read(image.provisioning_address, RECORD_BYTES))
    assert image.provisioning_address < 0xAD000  # as far as the oldest UF2 bootloaders write


def test_a_feather_with_another_softdevice_is_left_alone(desk):
    board = desk.plug("feather")
    board.put_softdevice("7.3.0")
    board.double_tap()
    refused(board, "has S140 7.3.0, and the image is built for S140 6.1.1")
    refused(board, "Failed to upgrade", tool="adafruit-nrfutil", erase=True)


def test_among_several_boards_only_the_named_one_is_flashed(desk):
    with pytest.raises(HfedslError, match="no board is on USB"):
        flash()
    first, second = desk.plug("dk"), desk.plug("dk")
    choices = f"dk-1050275390 ({first.device}), dk-1050275391 ({second.device})"
    refused(first, f"several boards fit; name one of {re.escape(choices)}")
    assert flash(second.device, tool="pyocd").name == "dk-1050275391"
    assert not first.file.read_bytes().strip(b"\xff")


def test_a_drive_that_may_be_another_boards_is_not_written(desk):
    mounted, named = desk.plug("xiao"), desk.plug("xiao")
    mounted.double_tap()
    named.double_tap(shown=())
    with pytest.raises(HfedslError, match="one xiao in its bootloader at a time"):
        flash(named.device)
    assert not list(mounted.drive.glob("HFEDSL*"))
