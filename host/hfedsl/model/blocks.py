"""A model as named blocks of parameters, of which each member trains some.

The blocks lie end to end in one vector: the wearable's, then each head's, then with
`mixing.by_task` each further task's own layers before the cut. A plain recipe has two.
docs/mixing.md has the rules.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hfedsl.arrays import Floats, Integers
from hfedsl.errors import HfedslError
from hfedsl.model.architecture import Architecture
from hfedsl.model.recipe import Recipe

WEARABLE = 0  # the number of its block
Matrices = list[tuple[int, int]]  # outputs and inputs; each has a bias for each output


def _size(matrices: Matrices) -> int:
    return sum(outputs * (inputs + 1) for outputs, inputs in matrices)


@dataclass(frozen=True)
class Block:
    name: str
    start: int
    matrices: Matrices
    personal: bool = False  # it enters no sum

    @cached_property
    def size(self) -> int:
        return _size(self.matrices)

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + self.size)


class Head(NamedTuple):
    """One way from the cut to one task's classes. With the wearable's part it is a plain model."""

    task: int
    name: str
    recipe: Recipe
    architecture: Architecture
    blocks: range  # its shared layers, then its personal ones if it has any


@dataclass(frozen=True)
class Layout:
    blocks: tuple[Block, ...]
    heads: tuple[Head, ...]  # task by task; none if the whole model trains on the wearable
    frozen: int = 0  # so many of the first parameters stay as they are
    by_task: int = 0  # so many of the wearable's last parameters are each task's own

    @classmethod
    def of(cls, recipe: Recipe, architecture: Architecture, *, split: bool = True) -> "Layout":
        mixing = recipe.mixing
        before_cut = architecture.on_wearable(split=split).matrices
        if (roles := mixing.frozen + mixing.by_task) > len(before_cut):
            raise HfedslError(
                f"mixing.frozen and by_task take {roles} layers, "
                f"and only {len(before_cut)} lie before the cut"
            )
        blocks, heads = [Block("wearable", 0, before_cut)], []
        for task in range(len(recipe.data.tasks) if split else 0):
            for name in recipe.head_names:
                own, built = recipe, architecture
                if recipe.is_mixed:
                    own = recipe.alone(task, name)
                    built = Architecture.of(own, architecture.wearable.inputs)
                head = Head(task, name, own, built, range(0))
                first = len(blocks)
                blocks += _blocks_of(head, blocks[-1].span.stop, mixing.personal)
                heads.append(head._replace(blocks=range(first, len(blocks))))
        by_task = before_cut[len(before_cut) - mixing.by_task :]
        for further in recipe.data.more_tasks if by_task else ():
            blocks.append(Block(f"wearable.{further}", blocks[-1].span.stop, by_task))
        return cls(tuple(blocks), tuple(heads), _size(before_cut[: mixing.frozen]), _size(by_task))

    @property
    def turns(self) -> int:
        """The rounds in which every task trains once."""
        return self.heads[-1].task + 1 if self.by_task else 1

    def tasks_in(self, step: int) -> range:
        """Those that train the model of this step. With layers of their own they take turns."""
        return range(step % self.turns, self.heads[-1].task + 1 if self.heads else 1, self.turns)

    def before_cut(self, task: int) -> Integers:
        """Where the parameters lie that a wearable runs for this task."""
        places = np.arange(self.blocks[WEARABLE].size)
        if task and self.by_task:
            places[-self.by_task :] = self.blocks[task - self.turns].start + np.arange(self.by_task)
        return places

    @property
    def matrices(self) -> Matrices:
        return [matrix for block in self.blocks for matrix in block.matrices]

    def span_of(self, head: Head) -> slice:
        return slice(self.blocks[head.blocks[0]].start, self.blocks[head.blocks[-1]].span.stop)

    def plain_model(self, parameters: Floats, head: Head) -> Floats:
        """The parameters of `head.architecture`."""
        own = parameters[self.before_cut(head.task)]
        return np.concatenate([own, parameters[self.span_of(head)]])

    def initial_parameters(self, seed: int) -> Floats:
        """Each head starts as it would in a run of its own."""
        parameters = np.zeros(self.blocks[-1].span.stop, np.float32)
        for head in self.heads:
            self.put(parameters, head, head.architecture.initial_parameters(seed))
        return parameters

    def put(self, parameters: Floats, head: Head, plain_model: Floats) -> None:
        """The reverse of `plain_model`."""
        own, of_head = np.split(plain_model, [self.blocks[WEARABLE].size])
        parameters[self.before_cut(head.task)], parameters[self.span_of(head)] = own, of_head


def _blocks_of(head: Head, start: int, personal: int) -> list[Block]:
    matrices = head.architecture.head.matrices
    if personal >= len(matrices):
        raise HfedslError(f"mixing.personal leaves the head {head.name} no layer to share")
    name = f"{head.recipe.data.task}.{head.name}"
    shared = Block(name, start, matrices[: len(matrices) - personal])
    own = Block(f"{name}.personal", shared.span.stop, matrices[-personal:], personal=True)
    return [shared, own] if personal else [shared]
