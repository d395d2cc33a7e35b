"""Did this change make my GPU code faster, slower, or neither?

The names in `__all__` are the public interface. Every submodule is private.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from robustcmp._version import __version__

__all__ = [
    "Bisection",
    "Finding",
    "History",
    "Report",
    "RobustcmpError",
    "Row",
    "Status",
    "__version__",
    "bisect",
    "calibrate",
    "compare",
    "compare_samples",
    "history",
    "load_report",
    "load_results",
    "record",
    "run",
]

if TYPE_CHECKING:
    from robustcmp.api.bisect import Bisection, bisect
    from robustcmp.api.calibrate import calibrate
    from robustcmp.api.compare import compare
    from robustcmp.api.compare_samples import compare_samples
    from robustcmp.api.history import History, history
    from robustcmp.api.load_report import load_report
    from robustcmp.api.load_results import load_results
    from robustcmp.api.record import record
    from robustcmp.api.report import Report
    from robustcmp.api.run import run
    from robustcmp.conclusions.findings import Finding
    from robustcmp.errors import RobustcmpError
    from robustcmp.model.rows import Row, Status
else:
    # Loaded on first use, so that the command can handle Ctrl-C and --help before numpy loads.
    _HOMES = {
        "Bisection": "api.bisect",
        "Finding": "conclusions.findings",
        "History": "api.history",
        "Report": "api.report",
        "RobustcmpError": "errors",
        "Row": "model.rows",
        "Status": "model.rows",
        "bisect": "api.bisect",
        "calibrate": "api.calibrate",
        "compare": "api.compare",
        "compare_samples": "api.compare_samples",
        "history": "api.history",
        "load_report": "api.load_report",
        "load_results": "api.load_results",
        "record": "api.record",
        "run": "api.run",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'robustcmp' has no attribute {name!r}")
        return getattr(_import_module(f"robustcmp.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
