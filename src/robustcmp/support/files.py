"""Reading JSON that may come from anyone, and writing files whole or not at all."""

import json
import os
import reprlib
import stat
from pathlib import Path
from typing import Any

from robustcmp.errors import RobustcmpError

MAX_JSON_BYTES = 2 << 30
_PARQUET = "is Parquet, not JSON; `robustcmp report` opens a report saved that way"


def load_json(path: Path) -> Any:
    try:
        status = path.stat()
        if stat.S_ISFIFO(status.st_mode) and _is_stream(path):
            return json.loads(path.read_bytes())
        if not stat.S_ISREG(status.st_mode):
            raise RobustcmpError(f"{path}: is not a regular file")
        if status.st_size > MAX_JSON_BYTES:
            raise RobustcmpError(f"{path}: is over the limit of {MAX_JSON_BYTES >> 30} GiB")
        with path.open("rb") as file:
            return json.loads(file.read(status.st_size))  # some files of /proc never end
    except OSError as error:
        cause = f"cannot be read: {error.strerror}"
    except json.JSONDecodeError as error:
        cause = _describe(error)
    except RecursionError:
        cause = "is nested too deeply"
    except MemoryError:
        cause = "does not fit in memory"
    except ValueError as error:
        is_table = isinstance(error, UnicodeDecodeError) and error.object.startswith(b"PAR1")
        cause = _PARQUET if is_table else f"is not JSON text: {error}"
    raise RobustcmpError(f"{path}: {cause}")


def load_document(path: Path, kind: str, newest: int) -> dict[str, Any]:
    """One of robustcmp's own stored formats, in any version up to `newest`."""
    document = load_json(path)
    name = kind.replace("-", " ")
    if not isinstance(document, dict) or document.get("format") != kind:
        raise RobustcmpError(f"{path}: is not a {name}")
    version = document.get("version")
    for known in range(1, newest + 1):
        if version in (known, str(known)):
            return document | {"version": known}
    if version is None:
        raise RobustcmpError(f"{path}: is a {name} without a version")
    raise RobustcmpError(
        f"{path}: is a {name} of version {reprlib.repr(version)}, "
        f"but this robustcmp reads up to version {newest}; upgrade it"
    )


def _is_stream(path: Path) -> bool:
    """Whether a path, as typed, names one of this process's streams, as `<(git show ...)` does."""
    return str(path).startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/"))


def _describe(error: json.JSONDecodeError) -> str:
    text = error.doc.strip()
    if not text:
        return "is empty"
    if text.startswith("version https://git-lfs"):
        return "is a Git LFS pointer, not the file itself; fetch it with `git lfs pull`"
    at_end = error.msg.startswith("Unterminated") or len(error.doc[error.pos :].strip()) < 6
    if text.startswith("{") and at_end:  # the parser stops at the start of a cut word or escape
        return f"is cut short or damaged at its end (line {error.lineno})"
    fault = error.msg.removesuffix(" at")
    return f"is not valid JSON: {fault} at line {error.lineno}, column {error.colno}"


def require_writable(path: Path) -> None:
    """Fail now, not after the work. Missing folders are made."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        is_folder, target = path.is_dir(), path if path.exists() else path.parent
    except OSError as error:
        raise RobustcmpError(f"{path}: cannot be written: {error.strerror}") from None
    if is_folder or not os.access(target, os.W_OK):
        cause = "it is a folder" if is_folder else "permission denied"
        raise RobustcmpError(f"{path}: cannot be written: {cause}")


def write_whole(path: Path, content: str | bytes) -> None:
    """Replace a file in one step, so that a failed write leaves the older one as it was."""
    require_writable(path)
    data = content.encode(errors="replace") if isinstance(content, str) else content
    try:
        if _is_stream(path) or (path.exists() and not path.is_file()):  # these cannot be replaced
            with path.open("ab") as stream:
                stream.write(data)
            return
        target = Path(os.path.realpath(path))
        draft = target.with_name(f".robustcmp-{os.urandom(8).hex()}.tmp")
        try:
            draft.write_bytes(data)
            if target.exists():
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise RobustcmpError(f"{path}: cannot be written: {error.strerror}") from None
