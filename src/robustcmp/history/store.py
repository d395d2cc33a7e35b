"""The files of a store, on any file system that pyarrow opens."""

import hashlib
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import pyarrow
import pyarrow.fs

from robustcmp.errors import RobustcmpError
from robustcmp.history.location import NOTES_FOLDER, RECORDING_NAME, title_of
from robustcmp.support.files import PathLike, uri_of, write_atomically

_URI = re.compile(r"\w+://[^\s'\"]+")


class StoredFile(NamedTuple):
    """A recording or a note that has not been read yet."""

    title: str
    read: Callable[[], bytes]


class Store:
    """A store only grows, and its files are named by their content, so writers never conflict."""

    def __init__(self, location: PathLike) -> None:
        self.title = title_of(location).rstrip("/")
        self._uri = uri_of(location)
        with self._faults(self.title, "cannot be opened"):
            if self._uri:
                self._system, root = pyarrow.fs.FileSystem.from_uri(self._uri)
            else:
                self._system, root = (
                    pyarrow.fs.LocalFileSystem(),
                    Path(location).resolve().as_posix(),
                )
        self._root = root.rstrip("/")

    def recordings(self) -> list[StoredFile]:
        """The newest first. Hidden files are drafts, or another tool's."""
        return [
            self._file(name)
            for name in self._names
            if not name.parts
            or (name.suffix == ".parquet" and not any(part[0] in "._" for part in name.parts))
        ]

    def notes(self) -> list[StoredFile]:
        return [
            self._file(name)
            for name in reversed(self._names)
            if name.parent.name == NOTES_FOLDER
            and name.suffix == ".json"
            and not any(part[0] == "." for part in name.parts)
        ]

    def recordings_with(self, identity: int) -> list[StoredFile]:
        names = ((RECORDING_NAME.fullmatch(file.title), file) for file in self.recordings())
        return [file for name, file in names if name and name[1] == _hexadecimal(identity)]

    def recordings_on(self, day: datetime) -> list[StoredFile]:
        start = f"{self.title}/{day:%Y-%m-%d}T"
        return [file for file in self.recordings() if file.title.startswith(start)]

    def add(self, content: bytes, date: datetime, identity: int) -> StoredFile:
        name = f"{date:%Y-%m-%dT%H%M%SZ}-{_hexadecimal(identity)}-{zlib.crc32(content):08x}.parquet"
        return self._write(PurePosixPath(name), content)

    def add_note(self, content: bytes) -> StoredFile:
        name = f"{hashlib.sha256(content).hexdigest()[:16]}.json"
        return self._write(PurePosixPath(NOTES_FOLDER, name), content)

    @cached_property
    def _names(self) -> list[PurePosixPath]:
        """Every file, the newest first. A store that is one file has the empty name."""
        with self._faults(self.title, "cannot be listed"):
            if self._system.get_file_info(self._root).is_file:
                return [PurePosixPath()]
            selector = pyarrow.fs.FileSelector(self._root, allow_not_found=True, recursive=True)
            found = [info.path for info in self._system.get_file_info(selector) if info.is_file]
        return _newest_first(PurePosixPath(path[len(self._root) + 1 :]) for path in found)

    def _write(self, name: PurePosixPath, content: bytes) -> StoredFile:
        """The file appears whole or not at all."""
        if isinstance(self._system, pyarrow.fs.LocalFileSystem):
            write_atomically(Path(self._root, name), content)
        else:
            # An interrupted stream is closed as it stands, so it must not bear the final name.
            draft = f"{self._root}/.robustcmp-{os.urandom(8).hex()}.tmp"
            with self._faults(self.title, "cannot be written"):
                with self._system.open_output_stream(draft) as stream:
                    stream.write(content)
                # Unlike other file systems, S3 has no folders that must be made first.
                if name.parent.parts and self._system.type_name != "s3":
                    self._system.create_dir(f"{self._root}/{name.parent}")
                self._system.move(draft, f"{self._root}/{name}")
        # The listing is kept, and the next point of the same call must see this one.
        self._names = _newest_first({*self._names, name})
        return self._file(name)

    def _file(self, name: PurePosixPath) -> StoredFile:
        title, path = ("/".join((start, *name.parts)) for start in (self.title, self._root))
        return StoredFile(title, partial(self._read, title, path))

    def _read(self, title: str, path: str) -> bytes:
        with self._faults(title, "cannot be read"), self._system.open_input_file(path) as file:
            return bytes(file.read())

    @contextmanager
    def _faults(self, title: str, what: str) -> Iterator[None]:
        try:
            yield
        except (pyarrow.ArrowException, OSError, ValueError) as error:
            # pyarrow may quote the URI, with its password.
            cause = str(error).replace(self._uri, self.title) if self._uri else str(error)
            cause = _URI.sub(lambda uri: title_of(uri[0]), cause).strip()
            raise RobustcmpError(f"{title}: {what}: {cause}") from None


def _hexadecimal(identity: int) -> str:
    return f"{identity % 2**64:016x}"


def _newest_first(names: Iterable[PurePosixPath]) -> list[PurePosixPath]:
    return sorted(names, key=lambda name: (name.name, name), reverse=True)
