"""Joules and seconds for each thing counted."""

import math

import numpy as np

from hfedsl.coordinator.group_sum import crowd_of
from hfedsl.model.architecture import Architecture
from hfedsl.model.recipe import Recipe
from hfedsl.model.updates import update_format, value_bytes
from hfedsl.native import core
from hfedsl.study.energy.cycles import SENSING_PER_SECOND, cycles_by_cause
from hfedsl.study.energy.units import Amounts, amounts

HEAD_PASSES = 3  # forward, and backward to the weights and to the inputs


class Prices:
    def __init__(self, recipe: Recipe, architecture: Architecture, *, split: bool) -> None:
        chip, table = recipe.energy, architecture.on_wearable(split=split)
        form = update_format(recipe, split=split)
        update_bytes = value_bytes(table.parameter_count, form.bits)
        self.cycles = cycles_by_cause(recipe, table, update_bytes, split=split)
        # An update takes noise if its group has fewer members than this.
        self.noised_below = math.inf if form.dp_noise else crowd_of(recipe.privacy)
        cycle_s = 1e-6 / chip.clock_mhz
        on_air_s = 1e-6 * amounts(
            link_bytes=chip.radio_byte_us, packets=chip.packet_us, exchanges=2 * chip.wake_us
        )
        flash_byte_s = 1e-6 * chip.flash_word_us / 4 + 1e-3 * chip.flash_page_ms / core.PAGE_BYTES
        flash_s = flash_byte_s * amounts(
            loads=core.LEDGER_ENTRY_BYTES,
            stored_windows=table.input_bytes + core.WINDOW_RECORD_OVERHEAD,
        )

        def watts(milliamps: float) -> float:
            return chip.volts * milliamps / 1000

        cycle_joules = cycle_s * watts(chip.cpu_ma)
        self.wearable_joules = {cause: n * cycle_joules for cause, n in self.cycles.items()}
        self.wearable_joules["flash"] = flash_s * watts(chip.flash_ma)
        self.wearable_joules["radio"] = on_air_s * watts(chip.radio_ma)
        self.seconds: Amounts = np.sum(list(self.cycles.values()), 0) * cycle_s + flash_s + on_air_s
        self.seconds += amounts(exchanges=2e-3 * chip.interval_ms)
        sensing_cycles = SENSING_PER_SECOND[recipe.signal.kind]
        self.sensing_watts = sensing_cycles * cycle_joules + watts(chip.sensor_ua / 1000)
        self.sleep_watts = watts(chip.sleep_ua / 1000)
        self.battery_joules = watts(chip.battery_mah) * 3600

        head = architecture.whole.parameter_count - table.parameter_count
        head_macs = architecture.whole.multiply_accumulates - table.multiply_accumulates
        network = amounts(loads=table.parameter_count + 4 * head, updates=update_bytes + 2 * head)
        network_joules = 1e-9 * chip.network_byte_nj * network
        self.other_tiers_joules = {
            "gateway": network_joules
            + on_air_s * watts(chip.gateway_link_ma)
            + amounts(forwards=1e-9 * chip.gateway_mac_nj * HEAD_PASSES * head_macs),
            "coordinator": network_joules
            + amounts(updates=1e-9 * chip.coordinator_value_nj * (table.parameter_count + head)),
        }
