"""A static linter for RETURNN network configs. The names in `__all__` are public, and load on first use."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from netlint.analysis.diff import ConfigDiff
    from netlint.api import GuardError, diff, guard, lint, lint_config, lint_jobs, lint_network
    from netlint.model.findings import Finding, InputError
    from netlint.model.shapes import Shape
    from netlint.report.report import Report

__version__ = "0.1.0"
__all__ = [
    "ConfigDiff",
    "Finding",
    "GuardError",
    "InputError",
    "Report",
    "Shape",
    "diff",
    "guard",
    "lint",
    "lint_config",
    "lint_jobs",
    "lint_network",
]

_HOMES = {
    "ConfigDiff": "analysis.diff",
    "Finding": "model.findings",
    "InputError": "model.findings",
    "Report": "report.report",
    "Shape": "model.shapes",
}

if not TYPE_CHECKING:  # a type checker should still notice a misspelt name

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'netlint' has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(f"netlint.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
