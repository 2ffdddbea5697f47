"""The backward pass: solve each layer from the layers that follow it, in whatever a domain counts as a value.

The pass owns the sharing and the freeing. A domain says only what one layer does, in two stages. From the
layer's shape and the *forms* of the following layers it builds a step, and layers that agree in both share that step.
The step then maps the following layers' *values* to the layer's own form, values and choice of actions.

For `repeat 1000 (Next [heads])` on a fair coin, the form is "heads is worth the one output, and tails 0", the step is
"halve the next layer's output", and the values are one number. The step is built once and run a thousand times.
"""

import functools
import itertools
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from ltlcert.base import progress
from ltlcert.base.arrays import Ints, grouped, ints, offsets

Shape = TypeVar("Shape", bound=Hashable)
AnyShape = TypeVar("AnyShape", bound=Hashable, contravariant=True)
Form = TypeVar("Form", bound=Hashable)
Values = TypeVar("Values")
Choice = TypeVar("Choice")
AnyChoice = TypeVar("AnyChoice", covariant=True)

Step = Callable[[list[Values]], tuple[Form, Values, Choice]]


@dataclass(frozen=True, eq=False)
class Layers(Generic[Shape]):
    """Layer i has `shapes[i]`, and leads into `following[i]`, whose numbers are lower. Goals start in the `roots`."""

    shapes: Sequence[Shape]
    following: Sequence[tuple[int, ...]]
    roots: Sequence[int]


@dataclass(frozen=True, eq=False)
class PackedFollowing(Sequence[tuple[int, ...]]):
    """The following layers in compressed rows. They become tuples only if Python reads them."""

    first: Ints
    layers: Ints

    @functools.cached_property
    def _listed(self) -> list[tuple[int, ...]]:
        return list(map(tuple, grouped(self.layers.tolist(), self.first)))

    def __len__(self) -> int:
        return len(self.first) - 1

    def __getitem__(self, layer: Any) -> Any:
        return self._listed[layer]

    def __iter__(self) -> Iterator[tuple[int, ...]]:
        return iter(self._listed)


def packed(following: Sequence[tuple[int, ...]]) -> tuple[Ints, Ints]:
    """Where the following layers of each layer start, and all of them laid end to end."""
    if isinstance(following, PackedFollowing):
        return following.first, following.layers
    return offsets(list(map(len, following))), ints(list(itertools.chain.from_iterable(following)))


class Domain(Protocol[AnyShape, Form, Values, AnyChoice]):
    def step(self, shape: AnyShape, forms: Sequence[Form]) -> Callable[[list[Values]], tuple[Form, Values, AnyChoice]]:
        """What a layer of this shape does with the values of following layers of these forms."""


@dataclass(frozen=True, eq=False)
class Pass(Generic[Form, Values, Choice]):
    """What a backward pass leaves: each layer's form and choice, and the values of the layers that were kept."""

    forms: list[Form]
    values: dict[int, Values]
    choices: list[Choice]


def backward(
    layers: Layers[Shape],
    domain: Domain[Shape, Form, Values, Choice],
    *,
    keep_all: bool = False,
    task: str | None = "solving layers",
) -> Pass[Form, Values, Choice]:
    """Only the roots' values outlive their last use, unless all are kept. `task` names the work in progress reports."""
    step_of = functools.cache(lambda shape, *following: domain.step(shape, following))
    done: Pass[Form, Values, Choice] = Pass([], {}, [])
    forms, values, choices = done.forms, done.values, done.choices
    last_use = _last_uses(layers.following, range(len(layers.shapes)) if keep_all else layers.roots)
    numbered = enumerate(zip(layers.shapes, layers.following, strict=True))
    for layer, (shape, following) in progress.track(numbered, task, len(layers.shapes)) if task else numbered:
        form, values[layer], choice = step_of(shape, *[forms[to] for to in following])([values[to] for to in following])
        forms.append(form)
        choices.append(choice)
        for successor in following:
            if last_use[successor] == layer:
                values.pop(successor, None)
    return done


def _last_uses(following: Sequence[tuple[int, ...]], kept: Collection[int]) -> list[int]:
    last_use = [-1] * len(following)
    for layer, successors in enumerate(following):
        for successor in successors:
            last_use[successor] = layer
    for layer in kept:
        last_use[layer] = -1
    return last_use
