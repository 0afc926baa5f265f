"""What RETURNN gives a step function: the inputs, and the context in which it marks losses and outputs."""

from __future__ import annotations

from typing import Any

from netlint.modules.plugin import (
    ExternData,
    FrontendTensor,
    Primitive,
    Rejected,
    Tensor,
    Unknown,
    codes,
    did_you_mean,
    function_rule,
    session,
    value_rule,
)
from netlint_plugins.pytorch._shared import rf
from netlint_plugins.pytorch.runtime import Scope

_DATA = ExternData.class_paths[0]
_CONTEXT = "returnn.frontend.RunCtx"
_TENSOR = FrontendTensor.class_paths[0]


@function_rule(f"{_DATA}.__getitem__")
def input_named(data: Any, key: str) -> Any:
    if key in data.tensors or data.is_open:
        return data.tensors.get(key, Unknown(f"netlint does not know the input {key!r}"))
    close = did_you_mean(key, data.tensors)
    help: str | None
    if key in data.withheld:
        cause, help = "is not available for inference", 'set its "available_for_inference" to True'
    else:
        cause, help = "is not in `extern_data`", f"did you mean {close!r}?" if close else None
    error = Rejected(f"the data {key!r} {cause}", code=codes.BAD_STEP_FUNCTION, help=help, kind="KeyError")
    error.is_named = True
    raise error


@function_rule(f"{_DATA}.__contains__")
def has_input(data: Any, key: str) -> Any:
    return key in data.tensors or (data.is_open and Unknown("netlint does not know all inputs"))


@value_rule(f"{_DATA}.data")
def all_inputs(data: Any) -> Any:
    return dict(data.tensors)


class RunContext(Primitive):
    class_paths = (_CONTEXT,)


class ForkContext(Primitive):
    """That of MiniReturnn, where users keep attributes of their own."""

    class_paths = ("returnn.torch.context.RunCtx",)


@function_rule(*rf("get_run_ctx"))
def get_run_ctx() -> Any:
    return RunContext()


@value_rule("returnn.torch.context.run_ctx")
def fork_context() -> Any:
    return ForkContext()


@value_rule(f"{_CONTEXT}.train_flag")
def train_flag(context: Any) -> Any:
    is_in_step = session().stage.endswith("step")
    return (
        session().is_training
        and is_in_step
        and (session().once("train flags", list) == [] or Unknown("the train flag is overridden"))
    )


@function_rule(f"{_CONTEXT}.is_train_flag_enabled")
def is_train_flag_enabled(context: Any, *, func: Any) -> Any:
    return train_flag(context)


@function_rule(f"{_CONTEXT}.train_flag_ctx")
def override_train_flag(context: Any, train_flag: Any, *, func: Any = None) -> Any:
    session().once("train flags", list).append(train_flag)
    return Scope()


@value_rule(f"{_CONTEXT}.stage")
def stage(context: Any) -> Any:
    return session().stage.replace("config", "init")


def _refused(message: str, help: str | None = None) -> Rejected:
    return Rejected(message, code=codes.BAD_STEP_FUNCTION, help=help, kind="AssertionError")


def _need_stage(wanted: str) -> None:
    if session().stage != wanted:
        raise _refused(f"can be called only in {wanted}")


@function_rule(f"{_CONTEXT}.mark_as_loss")
def mark_as_loss(context: Any, loss: Any, name: Any, **options: Any) -> None:
    _need_stage("train_step")
    if loss is None or isinstance(loss, (str, int, float, tuple, list, dict)):
        raise _refused("needs a tensor as its loss", "the order is (loss, name)" if isinstance(loss, str) else None)
    if isinstance(name, str) and name in session().losses:
        raise _refused(f"is called twice with the name {name!r}")
    session().losses.append(name if isinstance(name, str) and session().is_certain else None)


@function_rule(f"{_TENSOR}.mark_as_loss")
def mark_itself_as_loss(loss: Any, name: Any, **options: Any) -> None:
    mark_as_loss(None, loss, name)


@function_rule(f"{_CONTEXT}.mark_as_output")
def mark_as_output(context: Any, tensor: Any, name: Any, *, dims: Any = None) -> None:
    _need_stage("forward_step")
    if isinstance(tensor, Tensor) and isinstance(dims, (list, tuple)) and len(dims) != tensor.rank:
        raise _refused(f"gets {len(dims)} dims for {tensor}")


@function_rule(f"{_CONTEXT}.mark_as_default_output", f"{_TENSOR}.mark_as_output", f"{_TENSOR}.mark_as_default_output")
def mark_as_some_output(*args: Any, **kwargs: Any) -> None:
    _need_stage("forward_step")


@function_rule("returnn.util.basic.BehaviorVersion.get", "returnn.util.BehaviorVersion.get")
def behavior_version() -> Any:
    version = session().behavior_version
    return Unknown("it depends on the behavior_version") if version is None else version
