"""The heads that one gateway trains, block by block."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hfedsl.arrays import Floats, Int8s, Labels
from hfedsl.gateway.guesses import GUESSES
from hfedsl.gateway.head import HeadJob, HeadResult, HeadTrainer
from hfedsl.gateway.head_choice import HeadChoice
from hfedsl.gateway.local_block import LocalBlock
from hfedsl.link.lockstep import Procedure
from hfedsl.messages import PublishedModel
from hfedsl.model.blocks import WEARABLE, Layout
from hfedsl.model.joint_labels import Classes, classes_in
from hfedsl.model.recipe import Recipe


@dataclass
class HeadSteps:
    """A head's local steps in one round. They are the same SGD steps as the wearable's."""

    parameters: Floats
    rate: float
    pull: float
    gradient_sum: Floats | None = None
    windows: int = 0
    loss_sum: float = 0.0
    correct: float = 0.0

    def current(self) -> Floats:
        if self.gradient_sum is None:
            return self.parameters
        return self.parameters - np.float32(self.rate) * self.gradient_sum

    def add(self, result: HeadResult, windows: int, batch: int) -> None:
        """`windows` of the batch had a label for this head."""
        gradient = result.parameter_gradient
        if windows < batch:
            gradient = gradient * np.float32(windows / batch)
        if self.gradient_sum is None:
            self.gradient_sum = gradient
        else:
            self.gradient_sum *= np.float32(1 - self.pull * self.rate)
            self.gradient_sum += gradient
        self.windows += windows
        self.loss_sum += float(result.loss_sum)
        self.correct += float(result.correct)


class HeldHeads:
    """`trainers` are those of the layout's heads. `given` names the head to use."""

    def __init__(
        self, recipe: Recipe, layout: Layout, trainers: Sequence[HeadTrainer], given: str
    ) -> None:
        self.choice = HeadChoice(recipe, layout.heads, given)
        self._tasks: set[int] = set()  # for which it has seen labels
        self._recipe, self._layout, self._trainers = recipe, layout, trainers
        self._class_counts = recipe.data.class_counts
        self._guesses = {
            task: GUESSES[recipe.mixing.guess[name]](len(classes), recipe.training.rounds)
            for task, (name, classes) in enumerate(recipe.data.tasks.items())
            if name in recipe.mixing.guess
        }
        self._guessed: set[int] = set()  # tasks that it has trained on its guesses
        self._cut = layout.blocks[WEARABLE].span.stop
        self._spans = [self._after_cut(block.span) for block in layout.blocks]
        self._local: dict[int, LocalBlock] = {}  # by block
        self._steps: dict[int, HeadSteps] = {}  # by head
        self._published: Floats = np.zeros(0, np.float32)
        self._model_step = 0

    def uses(self, head: int) -> bool:
        trained = self._tasks | self._guessed
        return head in self.choice.chosen and self._layout.heads[head].task in trained

    def sits_out(self, model: PublishedModel) -> bool:
        """Whether it is the turn of a task for which it has found no label, and guesses none."""
        return bool(self._tasks) and not any(
            task in self._tasks or self._guesses_at(task, model.step)
            for task in self._layout.tasks_in(model.step)
        )

    def begin(self, model: PublishedModel) -> None:
        training, tasks = self._recipe.training, self._layout.tasks_in(model.step)
        self._published, self._model_step = model.head_parameters, model.step
        self._steps = {
            number: HeadSteps(self.own(number, self._published), training.local_rate, training.pull)
            for number in self.choice.active(model.step)
            if self._layout.heads[number].task in tasks
        }

    def own(self, head: int, published: Floats) -> Floats:
        """A head's parameters, with its local blocks. `published` starts after the cut."""
        parts = []
        for number in self._layout.heads[head].blocks:
            shared, local = published[self._spans[number]], self._local.get(number)
            parts.append(local.parameters if local and local.stands_on(shared) else shared)
        return np.concatenate(parts) if len(parts) > 1 else parts[0]

    def step(self, labels: Labels, cuts: Int8s) -> Procedure[tuple[Floats, Int8s]]:
        """Trains each head that the batch has labels for. Gives the gradient at the cut."""
        by_task = [self._classes(labels, task) for task in range(len(self._class_counts))]
        self._tasks |= {task for task, classes in enumerate(by_task) if classes.max() >= 0}
        results = []
        for number, steps in self._steps.items():
            task, train = self._layout.heads[number].task, self._trainers[number].step
            classes = by_task[task]
            if self._guesses_at(task, self._model_step):
                scores = yield self._trainers[number].scores, (steps.current(), cuts)
                if (classes := self._guesses[task].labels(scores)).max() >= 0:
                    self._guessed.add(task)
            if self.choice.is_scoring(self._model_step):
                classes, held_back = self.choice.hold_back(classes)
                if (held_back >= 0).any():
                    scored = yield train, HeadJob(steps.current(), held_back, cuts)
                    self.choice.add_loss(number, scored.loss_sum)
            if windows := np.count_nonzero(classes >= 0):
                results.append((yield train, HeadJob(steps.current(), classes, cuts)))
                steps.add(results[-1], int(windows), len(labels))
        if len(results) == 1:
            return results[0].cut_scales, results[0].cut_gradients
        # Tasks add up, and the heads that are on trial for one are averaged.
        share = len(self._layout.tasks_in(self._model_step)) / len(self._steps)
        return _sum_of(results, share, (len(labels), len(cuts) // len(labels)))

    def trained_blocks(self) -> list[int]:
        trained = (number for number, steps in self._steps.items() if steps.windows)
        return [block for number in trained for block in self._layout.heads[number].blocks]

    def gradients(self) -> Iterator[tuple[int, Floats, HeadSteps]]:
        """Of each block that was trained in this round, after the block's number."""
        for number, steps in self._steps.items():
            if steps.gradient_sum is not None:
                blocks = self._layout.heads[number].blocks
                start = self._spans[blocks[0]].start
                for block in blocks:
                    span = self._spans[block]
                    yield block, steps.gradient_sum[span.start - start : span.stop - start], steps

    def learn_alone(self, block: int, gradient: Floats) -> None:
        shared, local = self._published[self._spans[block]], self._local.get(block)
        if not (local and local.stands_on(shared)):
            left = len(range(self._model_step, self._recipe.training.rounds, self._layout.turns))
            local = self._local[block] = LocalBlock(shared, self._recipe, left)
        local.learn(gradient)

    def _guesses_at(self, task: int, model_step: int) -> bool:
        guess = self._guesses.get(task)
        return guess is not None and task not in self._tasks and guess.is_open(model_step)

    def _classes(self, labels: Labels, task: int) -> Classes:
        counts = self._class_counts
        return classes_in(labels, counts, task) if len(counts) > 1 else labels.astype(np.int16)

    def _after_cut(self, span: slice) -> slice:
        return slice(span.start - self._cut, span.stop - self._cut)


def _sum_of(
    results: list[HeadResult], share: float, shape: tuple[int, int]
) -> tuple[Floats, Int8s]:
    total = np.zeros(shape, np.float32)
    for result in results:
        total += result.cut_scales[:, None] * result.cut_gradients
    scales = np.abs(total).max(axis=1) / np.float32(127)
    rows = np.divide(total, scales[:, None], out=np.zeros_like(total), where=scales[:, None] > 0)
    return scales * np.float32(share), np.rint(rows).clip(-127, 127).astype(np.int8)
