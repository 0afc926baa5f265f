"""A static linter for RETURNN network configs. The names in `__all__` are public, and load on first use."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from netlint.api import lint
    from netlint.model.findings import Finding, InputError
    from netlint.model.shapes import Shape
    from netlint.report.report import Report
    from netlint.run.live import GuardError, guard, lint_config, lint_network

__version__ = "0.1.0"
__all__ = ["Finding", "GuardError", "InputError", "Report", "Shape", "guard", "lint", "lint_config", "lint_network"]

_HOMES = {
    "Finding": "netlint.model.findings",
    "GuardError": "netlint.run.live",
    "InputError": "netlint.model.findings",
    "Report": "netlint.report.report",
    "Shape": "netlint.model.shapes",
    "guard": "netlint.run.live",
    "lint": "netlint.api",
    "lint_config": "netlint.run.live",
    "lint_network": "netlint.run.live",
}

if not TYPE_CHECKING:  # a type checker should still notice a misspelt name

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'netlint' has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
