"""Reading JSON that may come from anyone, and writing files whole or not at all."""

import json
import os
import stat
from pathlib import Path
from typing import Any

from robustcmp.errors import RobustcmpError

MAX_JSON_BYTES = 2 << 30


def load_json(path: Path) -> Any:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise RobustcmpError(f"{path}: is not a regular file")
        if status.st_size > MAX_JSON_BYTES:
            raise RobustcmpError(f"{path}: is over the limit of {MAX_JSON_BYTES >> 30} GiB")
        return json.loads(path.read_bytes())
    except OSError as error:
        cause = f"cannot be read: {error.strerror}"
    except json.JSONDecodeError as error:
        cause = _describe(error)
    except RecursionError:
        cause = "is nested too deeply"
    except MemoryError:
        cause = "does not fit in memory"
    except ValueError as error:
        cause = f"is not JSON text: {error}"
    raise RobustcmpError(f"{path}: {cause}")


def load_document(path: Path, kind: str, newest: int) -> dict[str, Any]:
    """One of robustcmp's own stored formats, in any version up to `newest`."""
    document = load_json(path)
    name = kind.replace("-", " ")
    if not isinstance(document, dict) or document.get("format") != kind:
        raise RobustcmpError(f"{path}: is not a {name}")
    if document.get("version") not in range(1, newest + 1):
        raise RobustcmpError(
            f"{path}: is a {name} of version {document.get('version')}, "
            f"but this robustcmp reads up to version {newest}; upgrade it"
        )
    return document


def _describe(error: json.JSONDecodeError) -> str:
    text = error.doc.strip()
    if not text:
        return "is empty"
    if text.startswith("version https://git-lfs"):
        return "is a Git LFS pointer, not the file itself; fetch it with `git lfs pull`"
    if text.startswith("{") and "\n" not in error.doc[error.pos :].strip():
        return f"is cut short or damaged at its end (line {error.lineno})"
    return f"is not valid JSON: {error.msg} at line {error.lineno}, column {error.colno}"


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
        if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
            path.write_bytes(data)
            return
        target = path.resolve()
        draft = target.with_name(f".robustcmp-{os.urandom(8).hex()}.tmp")
        try:
            draft.write_bytes(data)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise RobustcmpError(f"{path}: cannot be written: {error.strerror}") from None
