"""Reference models from scikit-learn. They pool everyone's signal, so they have no privacy."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from joblib import parallel_config
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from hfedsl.arrays import Floats
from hfedsl.data import load
from hfedsl.errors import HfedslError, require_choice
from hfedsl.folders import new_folder, require_unused, write_json
from hfedsl.link.beats import Beats
from hfedsl.model.architecture import Architecture
from hfedsl.model.recipe import Recipe
from hfedsl.model.recipe_file import load_recipe
from hfedsl.native import thread_count
from hfedsl.study.methods.method import SHARED_MODEL
from hfedsl.study.output.plots import plot_confusion
from hfedsl.study.output.run_folder import Deployed
from hfedsl.study.parts.roles import assign_roles
from hfedsl.study.parts.splits import SPLITS, Part
from hfedsl.study.parts.tailoring import other_labels_note, tailored
from hfedsl.study.progress import Progress, silent
from hfedsl.study.scores.classifying import Trial
from hfedsl.study.scores.scoring import Classified, score, write_predictions
from hfedsl.study.scores.window_features import window_features
from hfedsl.study.wearables.bench import Bench

NEIGHBORS = 5
MAX_SEED = 2**32 - 1
# These compare windows in pairs, so their time would grow with the square of the data.
PAIRWISE, MOST_PAIRWISE_WINDOWS = ("rbf-svm", "nearest-neighbors"), 20_000
MODELS: dict[str, Callable[[int], Any]] = {
    "decision-tree": lambda seed: DecisionTreeClassifier(random_state=seed),
    "random-forest": lambda seed: RandomForestClassifier(random_state=seed),
    "logistic-regression": lambda _: LogisticRegression(max_iter=1000),
    "linear-svm": lambda seed: LinearSVC(random_state=seed),
    "rbf-svm": lambda _: SVC(),
    "nearest-neighbors": lambda _: KNeighborsClassifier(NEIGHBORS),
}


def baselines(
    recipe: str | Path,
    data: str | Path,
    out: str | Path,
    *,
    models: Sequence[str] = (),
    split: str = "wearers",
    seed: int = 0,
    settings: Mapping[str, object] | None = None,
    progress: Progress = silent,
) -> dict[str, dict[str, Any]]:
    """Fit `models`, or all, and score them on the test windows that `train` would use.

    Returns each one's metrics by its name. out/NAME has those, its predictions and their picture.
    """
    names = list(dict.fromkeys([models] if isinstance(models, str) else models or MODELS))
    for name in names:
        require_choice("model", name, list(MODELS))
    require_choice("split", split, list(SPLITS))
    if not 0 <= seed <= MAX_SEED:
        raise HfedslError(f"--seed is 0 to {MAX_SEED}, not {seed}")
    require_unused(Path(out))
    chosen = load_recipe(recipe, settings)
    if chosen.signal.kind != "motion":
        raise HfedslError("baselines are for motion; train --method centralized takes any signal")
    if chosen.data.more_tasks:
        raise HfedslError("a baseline has one task; name it in data.task, without data.more_tasks")
    dataset = load(data, "motion")
    chosen = tailored(chosen, dataset)
    roles = assign_roles(dataset, chosen, split)
    training, test = (_windows(parts, chosen, progress) for parts in (roles.training, roles.test))
    labels = np.concatenate([np.zeros(0, int), *(each.rows.label for each in training)])
    if len(labels) < NEIGHBORS or len(set(labels)) < 2 or not test:
        raise HfedslError(f"{dataset.name} gave too few labelled windows to train and test on")
    known, unknown = _features(training, chosen), _features(test, chosen)

    classes, found = chosen.data.classes, {}
    notes = [*dataset.notes, *other_labels_note(dataset, chosen), *roles.notes]
    if len(labels) > MOST_PAIRWISE_WINDOWS and (limited := [x for x in names if x in PAIRWISE]):
        notes.append(
            f"{' and '.join(limited)} learned from a random {MOST_PAIRWISE_WINDOWS:,} "
            f"of the {len(labels):,} training windows"
        )
    sample = np.sort(np.random.default_rng(seed).permutation(len(labels))[:MOST_PAIRWISE_WINDOWS])
    # One thread, so that the result does not depend on how many there are.
    with new_folder(Path(out)) as staging, threadpool_limits(limits=1):
        for done, name in enumerate(names):
            progress("Fitting", done, len(names))
            rows = sample if name in PAIRWISE else slice(None)
            model = make_pipeline(StandardScaler(), MODELS[name](seed))
            with parallel_config(n_jobs=thread_count()):  # a forest's trees have their own seeds
                model.fit(known[rows], labels[rows])
            results = _with_classes(test, model.predict(unknown))
            facts = {"signal": "motion", "synthetic": dataset.synthetic, "notes": notes}
            found[name] = metrics = score(results, classes) | facts
            (folder := staging / name).mkdir()
            write_json(folder / "metrics.json", metrics)
            write_predictions(folder / "predictions.csv", results, classes)
            source = "synthetic data" if dataset.synthetic else dataset.name
            plot_confusion(folder / "confusion.png", metrics, f"{name} on {source}")
    return found


def _windows(parts: Sequence[Part], recipe: Recipe, progress: Progress) -> list[Classified]:
    """The labelled ones. An untrained wearable finds them, so they are those of any other run."""
    recipe = recipe.with_small_head(())
    architecture = Architecture.of(recipe)
    untrained = Deployed(recipe, architecture, {SHARED_MODEL: architecture.initial_parameters(0)})
    found = []
    for outcome in Trial(untrained, "detected").run(parts, Bench(), progress):
        for result in outcome.final:
            keep = np.flatnonzero(result.beats.predicted >= 0)[result.rows.label >= 0]
            beats = Beats._make(np.asarray(column)[keep] for column in result.beats)
            found += [Classified(result.part, beats)] if len(keep) else []
    return found


def _features(results: Sequence[Classified], recipe: Recipe) -> Floats:
    return np.vstack(
        [window_features(part.recording, beats.time_s, recipe.signal) for part, beats in results]
    )


def _with_classes(results: Sequence[Classified], predicted: Any) -> list[Classified]:
    own = np.split(predicted, np.cumsum([len(result.beats.mark) for result in results]))
    return [
        Classified(part, beats._replace(predicted=classes))
        for (part, beats), classes in zip(results, own, strict=False)
    ]
