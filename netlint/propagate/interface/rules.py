"""Layer and loss rules, as plugins declare them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, get_args

from netlint.model.tensor import TensorType
from netlint.propagate.interface.context import Context

Sources = Literal["required", "optional", "on demand"]


class Nested(NamedTuple):
    """A net dict inside a layer, whose layers others may read by path before the layer itself is built."""

    option: str
    """The option that holds the net dict."""
    inputs: Mapping[str, Any]
    """What "data:KEY" means inside, by key: the name of a layer, or a layer dict. Other keys are the parent's."""


class LayerRule(NamedTuple):
    """What `layer_rule` makes of a function."""

    classes: tuple[str, ...]
    function: Callable[[Context], TensorType]
    sources: Sources
    nested: Callable[[Context], Nested] | None
    limit: str | None


class LossRule(NamedTuple):
    """What `loss_rule` makes of a function."""

    names: tuple[str, ...]
    function: Callable[[Context, TensorType, TensorType | None], None]
    needs_target: bool
    extra_classes: int
    layer_options: tuple[str, ...]


def layer_rule(
    *classes: str,
    sources: Sources = "required",
    nested: Callable[[Context], Nested] | None = None,
    limit: str | None = None,
) -> Callable[[Callable[[Context], TensorType]], LayerRule]:
    """Declare a function from a `Context` to the layer's output as the rule for these values of "class".

    `sources` says how the class treats "from": "required" reads it first and defaults to "data", "optional" defaults
    to no source, and "on demand" reads it only if the rule asks. `limit` says what the rule cannot know, and why.
    """
    _check_names("layer_rule", classes)
    if sources not in get_args(Sources):
        raise ValueError(f"sources is {sources!r}, not one of {get_args(Sources)}")
    return lambda function: LayerRule(classes, function, sources, nested, limit)


def loss_rule(
    *names: str, needs_target: bool = True, extra_classes: int = 0, layer_options: tuple[str, ...] = ()
) -> Callable[[Callable[[Context, TensorType, TensorType | None], None]], LossRule]:
    """Declare a function of the context, the layer's output and its target as the check for these values of "loss".

    A layer sized by its target gets `extra_classes` more outputs. `layer_options` are the `loss_opts` that name layers.
    """
    _check_names("loss_rule", names)
    return lambda function: LossRule(names, function, needs_target, extra_classes, layer_options)


def file_of(rule: LayerRule | LossRule) -> str:
    """Where a rule is written."""
    function = getattr(rule.function, "func", rule.function)  # A partial has no code of its own.
    return function.__code__.co_filename if hasattr(function, "__code__") else type(function).__module__


def _check_names(decorator: str, names: tuple[object, ...]) -> None:
    if not names or not all(isinstance(name, str) for name in names):
        raise TypeError(f'{decorator} takes names: write @{decorator}("NAME")')
