"""The built-in rules for PyTorch and RETURNN's frontend. They use only `netlint.modules.plugin`."""

from netlint_plugins.pytorch import (
    attention,
    containers,
    creation,
    elementwise,
    frontend_arrays,
    frontend_math,
    frontend_tensors,
    indexing,
    layout,
    linear,
    losses,
    module,
    norms,
    parametrisations,
    products,
    recurrent,
    reductions,
    run_context,
    runtime,
    sliding,
)

__all__ = [
    "attention", "containers", "creation", "elementwise", "frontend_arrays", "frontend_math", "frontend_tensors",
    "indexing", "layout", "linear", "losses", "module", "norms", "parametrisations", "products", "recurrent",
    "reductions", "run_context", "runtime", "sliding",
]  # fmt: skip
