"""What changes how torch computes, and not what: scopes, compilers and checkpointing."""

from __future__ import annotations

import math
from typing import Any

from netlint.modules.plugin import (
    NumpyArray,
    Object,
    Primitive,
    Tensor,
    Undecidable,
    Unknown,
    convert,
    function_rule,
    session,
    value_rule,
)
from netlint_plugins.pytorch._shared import functions, methods, ops, rf

_SCOPES = """no_grad enable_grad inference_mode set_grad_enabled autocast amp.autocast cuda.amp.autocast
    cpu.amp.autocast backends.cudnn.flags backends.cuda.sdp_kernel nn.attention.sdpa_kernel profiler.record_function"""


class Scope(Primitive):
    """A context manager that is a decorator too."""

    class_paths = ("netlint.Scope",)


@function_rule(*functions(_SCOPES), *rf("set_default_device_ctx set_default_float_dtype_ctx gradient_checkpoint_scope"))
def scope(*args: Any, **kwargs: Any) -> Any:
    return args[0] if len(args) == 1 and hasattr(args[0], "node") else Scope()


@function_rule("netlint.Scope.__call__")
def decorate(scope: Any, function: Any) -> Any:
    return function


@function_rule(*functions("jit.script jit.script_if_tracing jit.export jit.ignore jit.unused fx.wrap compiler.disable"))
def compiled(function: Any = None, **options: Any) -> Any:
    return Scope() if function is None else function


@function_rule("torch.compile")
def compile_model(model: Any = None, **options: Any) -> Any:
    if isinstance(model, Object):
        raise Undecidable("torch.compile wraps the module, and puts `_orig_mod.` before its names")
    return compiled(model)


@function_rule(*functions("jit.is_scripting jit.is_tracing onnx.is_in_onnx_export compiler.is_compiling"))
def is_exported() -> Any:
    return False


@function_rule("torch.jit.annotate")
def annotate(kind: Any, value: Any) -> Any:
    return value


@function_rule("torch.utils.checkpoint.checkpoint")
def checkpoint(
    function: Any, *args: Any, use_reentrant: Any = None, preserve_rng_state: Any = True, **kwargs: Any
) -> Any:
    return session().call(function, *args, **kwargs)


@function_rule("torch.is_tensor")
def is_tensor(value: Any) -> Any:
    return Unknown(value.cause, value.span) if isinstance(value, Unknown) else isinstance(value, Tensor)


@function_rule(*ops("is_floating_point"))
def is_floating_point(input: Tensor) -> Any:
    return Unknown("its dtype is not known") if input.is_float is None else input.is_float


@function_rule(*methods("backward retain_grad register_hook"))
def of_gradients(input: Tensor, *args: Any, **kwargs: Any) -> Any:
    return Unknown("netlint does not follow gradients")


def _declare_constant(name: str, value: Any) -> None:
    value_rule(f"torch.{name}")(lambda: value)


for _name in ("pi", "e", "inf", "nan"):
    _declare_constant(_name, getattr(math, _name))


@function_rule("librosa.filters.mel")
def mel_filters(*, sr: Any, n_fft: Any, n_mels: Any = 128, **options: Any) -> Any:
    return NumpyArray((convert(n_mels, "int"), convert(n_fft, "int") // 2 + 1), "float32")
