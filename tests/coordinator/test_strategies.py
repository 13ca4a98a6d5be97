"""Each strategy against its paper's formula. FedProx's steps are in firmware/test_gradients.py."""

import numpy as np
import pytest
from support import NO_AUGMENTATION, SMALL_COHORT, Rig

import hfedsl
from hfedsl.coordinator.coordinator import Coordinator
from hfedsl.coordinator.strategies import strategy_for
from hfedsl.gateway.gateway import Gateway
from hfedsl.gateway.head import HeadTrainer
from hfedsl.link.lockstep import run
from hfedsl.model.recipe_file import load_recipe
from hfedsl.study.methods.rounds import play_cohort

LOCAL_RATE, RATE, TAU = 0.05, 0.1, 1e-3
SECOND_MOMENTS = {
    "fedadagrad": lambda v, d: v + d**2,
    "fedyogi": lambda v, d: v - (1 - 0.99) * d**2 * np.sign(v - d**2),
    "fedadam": lambda v, d: 0.99 * v + (1 - 0.99) * d**2,
}
PLAIN = NO_AUGMENTATION | {
    "privacy.noise": 0,
    "privacy.min_group": 1,
    "privacy.masks": "off",
    "training.rounds": 1,
    "training.easy_below": 0,
    "training.update_bits": 32,
    "training.update_clip": 12,
    "training.local_rate": LOCAL_RATE,
    "training.rate": RATE,
}
SOAP = {"training.strategy": "soap", "training.rounds": 30, "training.weight_decay": 0}
SIZES = np.array([32, 64, 160])


@pytest.mark.parametrize("name", SECOND_MOMENTS)
def test_adaptive_strategies_follow_algorithm_2_of_reddi_et_al(name):
    strategy = strategy_for(
        load_recipe("ecg", PLAIN | {"training.strategy": name}).training, [(3, 2)]
    )
    random, beta1 = np.random.default_rng(0), 0 if name == "fedadagrad" else 0.9
    x, m, v = random.normal(size=9), 0, TAU**2
    ours = np.float32(x)
    for step in range(1, 40):
        gradient = random.normal(size=9) * 10 ** random.uniform(-3, 0)
        ours = strategy.apply(ours, hfedsl.MeanUpdate(np.float32(gradient), 1), step)
        delta = -LOCAL_RATE * gradient
        m, v = beta1 * m + (1 - beta1) * delta, SECOND_MOMENTS[name](v, delta)
        x = x + RATE * m / (np.sqrt(v) + TAU)
    np.testing.assert_allclose(ours, x, atol=1e-4)


def change_after_a_round(strategy, sizes, **training):
    settings = PLAIN | {f"training.{key}": value for key, value in training.items()}
    rigs = [Rig("ecg", settings | {"training.strategy": strategy}, count=size) for size in sizes]
    recipe, architecture, start = rigs[0].recipe, rigs[0].architecture, rigs[0].parameters
    trainer = HeadTrainer(architecture.head, recipe)
    gateways = [Gateway(rig.wearable, recipe, architecture, [trainer], bytes(32)) for rig in rigs]
    for gateway in gateways:
        run(gateway.prepare())
    coordinator = Coordinator(recipe, architecture, start, split=True)
    play_cohort(coordinator, coordinator.publish(1), gateways, range(len(sizes)))
    coordinator.apply()
    return coordinator.parameters - start


@pytest.fixture(scope="module")
def local_changes():
    """What an epoch does to the model of each member alone."""
    return np.array([change_after_a_round("fedavg", [size], local_epochs=1) for size in SIZES])


def assert_close(change, expected):
    assert np.linalg.norm(change - expected) < 0.02 * np.linalg.norm(expected)


def test_fedavg_gives_the_local_models_weighted_by_their_data(local_changes):
    expected = SIZES / SIZES.sum() @ local_changes
    assert_close(change_after_a_round("fedavg", SIZES, local_epochs=1), expected)


def test_fednova_divides_each_change_by_its_steps_and_multiplies_by_their_mean(local_changes):
    shares, steps = SIZES / SIZES.sum(), SIZES / 32
    expected = (shares @ steps) * (shares / steps) @ local_changes
    assert_close(change_after_a_round("fednova", SIZES, local_epochs=1), expected)


def test_fedsgd_takes_one_step_down_the_gradient():
    gradient = -change_after_a_round("fedavg", SIZES[:1]) / LOCAL_RATE
    assert_close(change_after_a_round("FedSGD", SIZES[:1]), -RATE * gradient)


def test_a_strategy_and_a_rule_come_from_outside_the_package(tmp_path, monkeypatch):
    (tmp_path / "own_rules.py").write_text(
        "import hfedsl\n"
        "class Still(hfedsl.Strategy):\n"
        "    def apply(self, parameters, update, step): return parameters\n"
        "class Picky(hfedsl.SelectionRule):\n"
        "    def objection(self, condition): return 'it is a Tuesday'\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    settings = {"training.rounds": 2, "training.strategy": "own_rules:Still"}
    hfedsl.train("ecg", SMALL_COHORT, tmp_path / "still", settings=settings)
    first, last = (np.load(tmp_path / "still" / name) for name in ("initial.npz", "model.npz"))
    assert np.array_equal(first["parameters"], last["parameters"][0])
    with pytest.raises(hfedsl.HfedslError, match=r"no group formed: 0 .* it is a Tuesday"):
        hfedsl.train(
            "ecg", SMALL_COHORT, tmp_path / "picky", settings={"selection.rule": "own_rules:Picky"}
        )


@pytest.mark.parametrize(
    ("name", "cause"),
    [("fedmagic", "is one of soap"), ("nowhere:X", "cannot import"), ("os:getcwd", "subclass")],
)
def test_anything_but_a_strategy_is_refused(name, cause):
    with pytest.raises(hfedsl.HfedslError, match=cause):
        strategy_for(load_recipe("ecg", {"training.strategy": name}).training, [])


def test_soap_is_adam_along_the_axes_of_the_gradients_however_the_layer_is_turned():
    random, training = np.random.default_rng(0), load_recipe("ecg", PLAIN | SOAP).training
    left, right = (np.linalg.qr(random.normal(size=(4, 4))).Q for _ in range(2))

    def vector(matrix):
        return np.float32(np.concatenate([matrix[:, :-1].ravel(), matrix[:, -1]]))

    # With diagonal gradients the axes stand still, and plain Adam is the reference.
    strategy, ours, theirs = strategy_for(training, [(4, 3)]), np.zeros(16, np.float32), 0
    m = v = 0
    for step in range(1, 31):
        g = random.normal(1, 0.2, 4) * [1, 0.3, 0.1, 0.03]
        gradient = vector(left @ np.diag(g) @ right) / 1000
        ours = strategy.apply(ours, hfedsl.MeanUpdate(gradient, 1), step)
        m, v = 0.9 * m + 0.1 * g / 1000, 0.98 * v + 0.02 * (g / 1000) ** 2
        rate = RATE * min(1, step / 10) * (1 - (step - 1) / 30)
        theirs -= rate * m / (1 - 0.9**step) / (np.sqrt(v / (1 - 0.98**step)) + 1e-6)
    np.testing.assert_allclose(ours, vector(left @ np.diag(theirs) @ right), atol=0.01)
