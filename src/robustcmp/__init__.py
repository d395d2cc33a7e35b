"""Did this change make my GPU code faster, slower, or neither?

The names in `__all__` are the public interface. Every submodule is private.
"""

from importlib import import_module as _import_module
from sys import modules as _modules
from types import ModuleType as _ModuleType
from typing import TYPE_CHECKING

from robustcmp._version import __version__

__all__ = [
    "Bisection",
    "Finding",
    "History",
    "Ranking",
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
    "note",
    "rank",
    "record",
    "run",
    "trace",
]

if TYPE_CHECKING:
    from robustcmp.bisect.api import bisect
    from robustcmp.bisect.bisection import Bisection
    from robustcmp.compare.api import compare
    from robustcmp.compare.calibration.api import calibrate
    from robustcmp.compare.report import Report
    from robustcmp.compare.samples import compare_samples
    from robustcmp.compare.show.api import load_results
    from robustcmp.compare.stored.loading import load_report
    from robustcmp.errors import RobustcmpError
    from robustcmp.findings.finding import Finding
    from robustcmp.history.api import History, history
    from robustcmp.history.note_api import note
    from robustcmp.history.record_api import record
    from robustcmp.kernels.api import trace
    from robustcmp.model.rows import Row, Status
    from robustcmp.rank.api import rank
    from robustcmp.rank.ranking import Ranking
    from robustcmp.run.api import run
else:
    # Loaded on first use, so that the command can handle Ctrl-C and --help before numpy loads.
    _HOMES = {
        "Bisection": "bisect.bisection",
        "Finding": "findings.finding",
        "History": "history.api",
        "Ranking": "rank.ranking",
        "Report": "compare.report",
        "RobustcmpError": "errors",
        "Row": "model.rows",
        "Status": "model.rows",
        "bisect": "bisect.api",
        "calibrate": "compare.calibration.api",
        "compare": "compare.api",
        "compare_samples": "compare.samples",
        "history": "history.api",
        "load_report": "compare.stored.loading",
        "load_results": "compare.show.api",
        "note": "history.note_api",
        "rank": "rank.api",
        "record": "history.record_api",
        "run": "run.api",
        "trace": "kernels.api",
    }

    class _Package(_ModuleType):
        def __getattr__(self, name: str) -> object:
            if name not in _HOMES:
                raise AttributeError(f"module 'robustcmp' has no attribute {name!r}")
            return getattr(_import_module(f"robustcmp.{_HOMES[name]}"), name)

        def __setattr__(self, name: str, value: object) -> None:
            # Importing a folder binds its name here, which would hide the function of that name.
            if name not in _HOMES or not isinstance(value, _ModuleType):
                super().__setattr__(name, value)

        def __dir__(self) -> list[str]:
            return __all__

    _modules[__name__].__class__ = _Package
