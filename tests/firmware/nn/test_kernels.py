"""Tuned and plain kernels agree bit for bit; kernel_sweep.cpp draws the cases and compares."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import unicorn
from unicorn import arm_const

import arm_build
import bench_kernels
import measured_models

SWEEP = Path(__file__).with_name("kernel_sweep.cpp")
VERDICTS = [
    "agree",
    "output",
    "route",
    "peak",
    "delta",
    "weights",
    "biases",
    "input",
    "overrun",
    "bad shape",
]
# Instructions that fault on a Cortex-M4 unless their base is a multiple of 4. Unicorn allows them.
NEEDS_ALIGNMENT = re.compile(
    r"^ *(\w+):\t(?:(?:ldrd|strd|vldr|vstr)\S*\t[^[\n]*\[|v?(?:ldm|stm)\S*\t)(r\d+|lr)",
    re.MULTILINE,
)

needs_arm = pytest.mark.skipif(
    shutil.which(arm_build.COMPILER) is None, reason="Arm GCC is not installed"
)


@pytest.fixture(scope="module")
def machine():
    return bench_kernels.build_bench()


def arm_failures(folder, cases, firmware=arm_build.FIRMWARE, check_alignment=False):
    """Yield (seed, what went wrong) for the sweep's first cases."""
    elf = folder / "sweep.elf"
    machine = arm_build.build(SWEEP, ["sweep_case"], elf, firmware)
    unaligned = []

    def check(cpu, address, _size, register):
        if cpu.reg_read(register) % 4:
            unaligned.append(machine.owner(address))

    if check_alignment:
        command = ["arm-none-eabi-objdump", "-d", "--no-show-raw-insn", "-Mreg-names-std", elf]
        for place, base in NEEDS_ALIGNMENT.findall(subprocess.check_output(command, text=True)):
            address, register = int(place, 16), getattr(arm_const, f"UC_ARM_REG_{base.upper()}")
            machine.cpu.hook_add(unicorn.UC_HOOK_CODE, check, register, address, address)
    for seed in range(cases):
        if verdict := machine.run(machine.find("sweep_case"), seed):
            yield seed, VERDICTS[verdict]
        if unaligned:
            yield seed, f"unaligned in {unaligned[0]}"
            unaligned.clear()


def broken_firmware(folder, name, right, wrong):
    """A copy of the firmware with one mistake in it."""
    firmware = folder / "firmware"
    shutil.copytree(arm_build.FIRMWARE / "core", firmware / "core")
    shutil.copy(arm_build.FIRMWARE / "cortex_m4.flags", firmware)
    source = firmware / "core/nn" / name
    assert right in source.read_text()
    source.write_text(source.read_text().replace(right, wrong))
    return firmware


def test_every_host_variant_agrees_with_plain_kernels_under_sanitizers(tmp_path):
    subprocess.run(
        [
            os.environ.get("CXX", "c++"),
            *("-std=c++17", "-O1", "-ffp-contract=off", "-fno-math-errno"),
            *("-fsanitize=address,undefined", "-fno-sanitize-recover=all"),
            *(f"-I{arm_build.FIRMWARE}", SWEEP, *arm_build.network_sources()),
            *("-o", tmp_path / "sweep"),
        ],
        check=True,
    )
    run = subprocess.run([tmp_path / "sweep", "3000"], capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
    failures = [line.split() for line in run.stdout.splitlines()]
    assert [(variant, seed, VERDICTS[int(verdict)]) for variant, seed, verdict in failures] == []


@needs_arm
def test_cortex_m4_kernels_agree_with_plain_kernels(tmp_path):
    assert list(arm_failures(tmp_path, 3000)) == []


@needs_arm
def test_cortex_m4_kernels_load_several_words_only_from_aligned_addresses(tmp_path):
    assert list(arm_failures(tmp_path, 150, check_alignment=True)) == []


@needs_arm
def test_sweep_finds_wrong_rounding_of_negative_halves(tmp_path):
    firmware = broken_firmware(tmp_path, "kernels_m4.h", "value += value >> 31", "value += 0")
    assert next(arm_failures(tmp_path, 2000, firmware))[1] == "output"


@needs_arm
def test_sweep_finds_an_unaligned_double_load(tmp_path):
    right, wrong = r"ldr %0, %4\n ldr %1, %5", "ldrd %0, %1, %4"
    firmware = broken_firmware(tmp_path, "kernels_m4.h", right, wrong)
    assert "unaligned" in next(arm_failures(tmp_path, 150, firmware, check_alignment=True))[1]


@needs_arm
def test_forward_passes_cost_a_quarter_of_cmsis_nn_and_whole_steps_less_than_it(machine):
    step_limits = {"A": 550_000, "C": 400_000}
    for name, baseline in bench_kernels.CMSIS_NN_CYCLES.items():
        result = bench_kernels.measure(machine, measured_models.named_tables()[name], windows=2)
        assert 0 < result["forward_cycles"] <= baseline / 4
        assert result["forward_cycles"] < result["step_cycles"] <= step_limits.get(name, baseline)


@needs_arm
def test_the_dearest_of_a_thousand_seeded_models_take_a_cycle_and_a_half_for_each_product(machine):
    for seed in (883, 843, 98, 493, 990):
        model = measured_models.seeded_table(seed)
        forward = bench_kernels.checked_batch(machine, model, 1, learn=False).total("forward")
        assert 0 < forward <= 1.5 * model.multiply_accumulates
