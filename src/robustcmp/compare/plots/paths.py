"""Where plots are saved. Names come from a pull request, so none may choose a folder."""

import re
from collections import Counter
from pathlib import Path
from string import Formatter

from robustcmp.errors import RobustcmpError
from robustcmp.support.files import require_writable

CHANGES = Path("nvbench_compare.png")
ALONG = "nvbench_compare-{benchmark}-{device}-{axis}.png"
ALONG_BY_FILE = "nvbench_compare-{file}-{benchmark}-{device}-{axis}.png"

_FIELDS = ("file", "benchmark", "device", "axis", "pair")
_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".eps", ".ps")
_LONGEST_FIELD = 100
_LONGEST_STEM = 220  # A file's name may have 255 bytes, with its suffix and the number of a copy.


def picture_path(path: Path) -> Path:
    """The suffix picks the format; a path without one gets .png."""
    if path.suffix.lower() in _SUFFIXES:
        return path
    if path.suffix:
        raise RobustcmpError(f"{path}: a plot's name ends in one of {', '.join(_SUFFIXES)}")
    if path.is_dir():
        raise RobustcmpError(f"{path}: cannot be written: it is a folder")
    return path.with_suffix(".png")


def check_template(template: str) -> None:
    try:
        pieces = list(Formatter().parse(template))
    except ValueError as error:
        raise RobustcmpError(f"--plot-along-output {template}: {error}") from None
    fields = [(name, spec or how) for _, name, spec, how in pieces if name is not None]
    if any(name not in _FIELDS or extra for name, extra in fields):
        known = ", ".join(f"{{{name}}}" for name in _FIELDS)
        raise RobustcmpError(f"--plot-along-output {template}: the only fields are {known}")
    sample = fill(template, "NAME", 0, "AXIS", 0)
    # Only the folders before the first field are known yet.
    require_writable(Path(f"{pieces[0][0]}NAME{sample.suffix}") if fields else sample)


def fill(
    template: str, benchmark: str, device: int | None, axis: str, pair: int, file: str | None = None
) -> Path:
    program = (file or "").removesuffix(".gz").removesuffix(".json")
    values = (program, benchmark, "cpu" if device is None else str(device), axis, str(pair))
    fields = dict(zip(_FIELDS, map(_harmless, values), strict=True))
    path = picture_path(Path(template.format_map(fields)))
    return path.with_stem(path.stem[:_LONGEST_STEM])


def _harmless(name: str) -> str:
    return re.sub(r"[^\w-]+", "_", name, flags=re.ASCII).strip("_-")[:_LONGEST_FIELD] or "value"


class Taken:
    """The paths used in this run, so that no plot replaces another, whatever the file system."""

    def __init__(self) -> None:
        self._uses: Counter[str] = Counter()

    def claim(self, path: Path) -> Path:
        key = str(path.resolve()).casefold()
        copies = self._uses[key]
        self._uses[key] += 1
        return self.claim(path.with_stem(f"{path.stem}-copy-{copies}")) if copies else path
