"""Did this change make my GPU code faster, slower, or neither?

The names in `__all__` are the public interface. Every submodule is private.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from robustcmp._version import __version__

__all__ = [
    "Report",
    "RobustcmpError",
    "Row",
    "Status",
    "__version__",
    "calibrate",
    "compare",
    "compare_samples",
    "load_report",
    "run",
]

if TYPE_CHECKING:
    from robustcmp.calibration import calibrate
    from robustcmp.comparison import compare
    from robustcmp.errors import RobustcmpError
    from robustcmp.report.core import Report
    from robustcmp.report.saved import load_report
    from robustcmp.rows import Row, Status
    from robustcmp.runner import run
    from robustcmp.samples import compare_samples
else:
    # Loaded on first use, so that the command can handle Ctrl-C and --help before numpy loads.
    _HOMES = {
        "Report": "report.core",
        "RobustcmpError": "errors",
        "Row": "rows",
        "Status": "rows",
        "calibrate": "calibration",
        "compare": "comparison",
        "compare_samples": "samples",
        "load_report": "report.saved",
        "run": "runner",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'robustcmp' has no attribute {name!r}")
        return getattr(_import_module(f"robustcmp.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
