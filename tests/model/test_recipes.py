import pytest

from hfedsl import HfedslError
from hfedsl.model.architecture import Architecture
from hfedsl.model.recipe_file import BUILT_IN, load_recipe, parse_setting, to_toml


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_recipe_survives_being_written_and_read(name, tmp_path):
    (tmp_path / "r.toml").write_text(to_toml(load_recipe(name)))
    assert load_recipe(tmp_path / "r.toml") == load_recipe(name)


def test_the_papers_recipe_has_its_cut_and_schedule():
    recipe = load_recipe("ecg-paper")
    cut, training = Architecture.of(recipe).wearable, recipe.training
    assert (cut.input_bytes, cut.output.size, cut.parameter_count) == (187, 2976, 96 + 1568)
    assert (training.rounds, training.local_epochs, training.batch) == (20, 5, 32)


def test_a_file_from_windows_can_change_a_built_in_recipe(tmp_path):
    text = '\ufeffbase = "ecg"\r\n\r\n[training]\r\nrounds = 7\r\n'
    (tmp_path / "r.toml").write_bytes(text.encode())
    assert load_recipe(tmp_path / "r.toml") == load_recipe("ecg", {"training.rounds": 7})


def test_a_file_that_forgot_its_base_is_told_so(tmp_path):
    (tmp_path / "r.toml").write_text('[data]\nclasses = ["walk", "sit"]\n')
    with pytest.raises(HfedslError, match=r"no \[signal\];.* base = "):
        load_recipe(tmp_path / "r.toml")


@pytest.mark.parametrize(
    ("text", "value"),
    [("a.b=3", 3), ("a.b = binary", "binary"), ("a.b=[{dense=4}]", [{"dense": 4}])],
)
def test_a_setting_is_toml_or_a_bare_word(text, value):
    assert parse_setting(text) == ("a.b", value)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"training.round": 3}, "unknown key training.round"),
        ({"trainin.rounds": 3}, "unknown key trainin"),
        ({"training.rounds": 0}, "training.rounds: .* greater than or equal to 1"),
        ({"training.rounds": "many"}, "training.rounds: .* integer"),
        ({"training.rounds.x": 1}, "training.rounds"),
        ({"training.rate": float("nan")}, "training.rate"),
        ({"training.class_weights.X": 2}, "no class 'X'"),
        ({"privacy.clip": False}, "needs clip = true"),
        ({"model.head": [{"dense": 4, "conv": 4}]}, "exactly one of"),
        ({"model.signal": [{"conv": 4}, {"max_pool": 99}]}, "longer than its input"),
        ({"model.signal": [{"conv": 4, "relu": False}]}, "both end in ReLU"),
        ({"model.joint": [{"dense": 999}]}, "too big for the wearable"),
        ({"model.joint": [{"dense": 4}] * 20}, "too big for the wearable"),
        ({"model.head": [{"dense": 9999}] * 2}, "a gateway trains at most"),
    ],
)
def test_a_bad_recipe_names_its_fault(settings, cause):
    with pytest.raises(HfedslError, match=cause):
        Architecture.of(load_recipe("ecg", settings))
