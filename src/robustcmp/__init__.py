"""Did this change make my GPU code faster, slower, or neither?

The names in `__all__` are the public interface. Every submodule is private.
"""

from robustcmp._version import __version__
from robustcmp.calibration import calibrate
from robustcmp.comparison import compare
from robustcmp.errors import RobustcmpError
from robustcmp.report.core import Report
from robustcmp.rows import Row, Status
from robustcmp.samples import compare_samples

__all__ = [
    "Report",
    "RobustcmpError",
    "Row",
    "Status",
    "__version__",
    "calibrate",
    "compare",
    "compare_samples",
]
