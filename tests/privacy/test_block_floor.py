"""The group floor holds for each block, under real masks."""

from functools import cache

import numpy as np
import pytest
from support import random_windows

from hfedsl.coordinator.coordinator import Coordinator
from hfedsl.coordinator.enrollment import Authority
from hfedsl.gateway.gateway import Gateway
from hfedsl.gateway.head import HeadTrainer
from hfedsl.link.lockstep import run, run_together
from hfedsl.link.wearable import Wearable
from hfedsl.messages import members_of
from hfedsl.model.architecture import Architecture
from hfedsl.model.blocks import Layout
from hfedsl.model.recipe_file import load_recipe
from hfedsl.model.updates import TALLY_BYTES, budget_of
from hfedsl.native import core
from hfedsl.study.methods.rounds import enroll
from hfedsl.study.wearables.bench import virtual_transport

# Both tasks have two classes, so the labels 0, 1, 3 and 4 have both, and 6 and 7 only the first.
BOTH, FIRST_ONLY = (0, 1, 3, 4), (6, 7)
RECIPE = load_recipe(
    "activity",
    {
        "data.task": "pace",
        "data.classes": ["slow", "fast"],
        "data.more_tasks.side": ["left", "right"],
        "mixing.heads": {"a": [{"dense": 8}], "b": [{"dense": 8}]},
        "privacy.min_group": 3,
        "privacy.max_releases": 999,
        "training.strategy": "adamw",
    },
)
ARCHITECTURE = Architecture.of(RECIPE)
LAYOUT = Layout.of(RECIPE, ARCHITECTURE)
NAMES = [block.name for block in LAYOUT.blocks]


@cache
def trainers():
    first = LAYOUT.heads[0]
    return [HeadTrainer(first.architecture.head, first.recipe)] * 4  # they have one shape


class Team:
    def __init__(self, heads, labels=None, masks="always", recipe=RECIPE, counts=None):
        recipe = recipe.with_privacy(masks=masks)
        self.start = LAYOUT.initial_parameters(0)
        self.coordinator = Coordinator(recipe, ARCHITECTURE, self.start, split=True)
        self.gateways = []
        for slot, head in enumerate(heads):
            wearable, count = Wearable(virtual_transport(0, slot)), counts[slot] if counts else 64
            own = np.resize(np.uint8(labels[slot] if labels else BOTH), count)
            run(wearable.deposit(own, random_windows(count, ARCHITECTURE.whole.input_bytes, slot)))
            secret = bytes([slot]) * 32
            self.gateways.append(Gateway(wearable, recipe, ARCHITECTURE, trainers(), secret, head))
        run_together(gateway.prepare() for gateway in self.gateways)
        enroll(Authority(), 0, dict(zip("abcdefghijk", self.gateways, strict=False)))

    def train(self, number=1):
        model = self.coordinator.publish(number)
        run_together(gateway.train(model) for gateway in self.gateways)
        trained = [gateway.trained_blocks for gateway in self.gateways]
        return self.coordinator.form_group(range(len(trained)), trained)

    def play(self, number=1, lost=(), silent=()):
        """The `lost` send no update, and the `silent` no seeds."""
        self.sum = self.train(number)
        self.updates = run_together(each.contribute(self.sum.group) for each in self.gateways)
        heard = [slot for slot in range(len(self.gateways)) if slot not in lost]
        for slot in heard:
            self.sum.add_updates(slot, self.updates[slot])
        self.seeds = {s: run(self.gateways[s].reveal(number, self.sum.close())) for s in heard}
        for slot in set(heard) - set(silent):
            self.sum.add_seeds(slot, self.seeds[slot])
        self.coordinator.add_sum(self.sum)
        return self.coordinator.apply()

    def moved(self):
        changed = self.coordinator.parameters != self.start
        return [block.name for block in LAYOUT.blocks if changed[block.span].any()]


def named(blocks):
    return [name for name, content in zip(NAMES, blocks, strict=True) if content]


def test_a_block_with_too_few_users_is_not_sent_and_learns_at_home():
    team = Team("aaaabb", [BOTH, BOTH, FIRST_ONLY, FIRST_ONLY, BOTH, BOTH])
    team.play()
    assert list(map(named, team.updates)) == [["wearable", "pace.a"]] * 4 + [["wearable"]] * 2
    assert team.moved() == ["wearable", "pace.a"]
    published = team.coordinator.publish(2).head_parameters
    own = [gateway.heads.own(1, published) for gateway in team.gateways]
    start = team.start[LAYOUT.span_of(LAYOUT.heads[1])]
    assert [np.array_equal(each, start) for each in own] == [True] * 4 + [False] * 2
    assert not np.array_equal(own[4], own[5])


def test_a_gateway_keeps_its_block_though_the_coordinator_asks_for_it():
    team = Team("aaab")
    group = team.train().group
    asked = group._replace(users=(*group.users[:2], 0b1000, group.users[3], 0b1100))
    assert named(run(team.gateways[3].contribute(asked))) == ["wearable"]


def test_the_floor_of_a_block_counts_wearers_and_not_devices():
    team, authority = Team("aaabbb"), Authority()
    keys = run_together(gateway.public_keys(authority.public_key) for gateway in team.gateways)
    cohort = [authority.enroll(w, 0, s, keys[s], bench=True) for s, w in enumerate("pqrsst")]
    run_together(gateway.meet(cohort, slot) for slot, gateway in enumerate(team.gateways))
    group = team.train().group
    assert named(run(team.gateways[0].contribute(group))) == ["wearable", "pace.a", "side.a"]
    with pytest.raises(core.Refused):
        run(team.gateways[3].contribute(group))


@pytest.mark.parametrize(("lost", "silent"), [((), ()), ((0,), ()), ((), (5,))])
def test_masks_cancel_within_each_block(lost, silent):
    masked, plain = Team("aaaabbbbb"), Team("aaaabbbbb", masks="counted")
    assert masked.play(1, lost, silent) == plain.play(1, lost, silent)
    assert masked.sum.open() == plain.sum.open()
    assert masked.moved() == NAMES


def test_two_blocks_with_the_same_users_have_different_masks():
    masked, plain = Team("aaa"), Team("aaa", masks="counted")
    masked.play(), plain.play()
    masks = [
        np.frombuffer(masked.updates[0][block], np.int16, offset=TALLY_BYTES)
        - np.frombuffer(plain.updates[0][block], np.int16, offset=TALLY_BYTES)
        for block in (1, 3)
    ]
    assert masks[0].std() > 10_000
    assert np.mean(masks[0] == masks[1]) < 0.05


def test_a_block_that_falls_below_the_floor_stays_shut_and_the_rest_go_on():
    team = Team("aaaaabbb")
    assert team.play(lost=(7,)).members == 7
    assert team.moved() == ["wearable", "pace.a", "side.a"]
    assert named(team.seeds[6]) == ["wearable"]


def test_the_sums_of_weights_do_not_tell_how_many_windows_an_outsider_has():
    def weights(counts):
        team = Team("aaab", counts=counts)
        team.play()
        return [np.frombuffer(total, np.int32, 1)[0] for total in team.sum.open() if total]

    assert weights([64, 64, 64, 8]) == weights([8, 64, 64, 64])


def test_a_local_block_gives_way_once_a_group_has_moved_it():
    team = Team("aaabbb")
    group = team.train().group
    run(team.gateways[5].contribute(group._replace(users=(group.members, 0, 0, 0, 0))))
    published = team.coordinator.publish(2).head_parameters
    shared = team.start[LAYOUT.span_of(LAYOUT.heads[1])]
    assert not np.array_equal(team.gateways[5].heads.own(1, published), shared)
    team.play(2)
    assert team.sum.group.users_of(2) == members_of([3, 4, 5])
    published = team.coordinator.publish(3).head_parameters
    shared = team.coordinator.parameters[LAYOUT.span_of(LAYOUT.heads[1])]
    assert np.array_equal(team.gateways[5].heads.own(1, published), shared)


def test_differential_privacy_pays_for_every_block_that_a_member_sends():
    private = RECIPE.with_keys(differential_privacy={"epsilon": 8})
    recipes = (private.alone(0, "a"), private, private.with_keys(mixing={"choose_after": 2}))
    squares = np.array([budget_of(recipe, split=True).sensitivity ** 2 for recipe in recipes])
    np.testing.assert_allclose(squares / squares[0], [1, 3 / 2, 5 / 2])
