"""The files of a store, on any file system that pyarrow opens."""

import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import pyarrow
import pyarrow.fs

from robustcmp.errors import RobustcmpError
from robustcmp.history import recording
from robustcmp.history.location import RECORDING_NAME, title_of
from robustcmp.support.files import PathLike, uri_of, write_whole


class Source(NamedTuple):
    """A recording that has not been read yet."""

    title: str
    read: Callable[[], bytes]


class Store:
    def __init__(self, location: PathLike) -> None:
        self.title = title_of(location).rstrip("/")
        with self._faults("cannot be opened"):
            if uri := uri_of(location):
                self._system, root = pyarrow.fs.FileSystem.from_uri(uri)
            else:
                self._system, root = (
                    pyarrow.fs.LocalFileSystem(),
                    Path(location).resolve().as_posix(),
                )
        self._root = root.rstrip("/")

    @contextmanager
    def _faults(self, what: str) -> Iterator[None]:
        try:
            yield
        except (pyarrow.ArrowException, OSError, ValueError) as error:
            # pyarrow may quote the whole URI, with its password.
            cause = "it is no URI that pyarrow knows" if "://" in str(error) else str(error).strip()
            raise RobustcmpError(f"{self.title}: {what}: {cause}") from None

    def sources(self) -> list[Source]:
        """Every Parquet file, the newest first. Hidden ones are drafts, or another tool's."""
        with self._faults("cannot be listed"):
            if self._system.get_file_info(self._root).is_file:
                return [Source(self.title, partial(self._read, self._root))]
            selector = pyarrow.fs.FileSelector(self._root, allow_not_found=True, recursive=True)
            found = [info.path for info in self._system.get_file_info(selector) if info.is_file]
        names = (PurePosixPath(path[len(self._root) + 1 :]) for path in found)
        return [
            self._source(name)
            for name in sorted(names, key=lambda name: (name.name, name), reverse=True)
            if name.suffix == ".parquet" and not any(part[0] in "._" for part in name.parts)
        ]

    def find(self, identity: int) -> Source | None:
        """The recording that `add` stored with this identity, if it is there and whole."""
        for source in self.sources():
            name = RECORDING_NAME.fullmatch(source.title)
            if name and name[1] == _hexadecimal(identity):
                try:
                    with recording.opened(*source) as file:
                        file.read()
                except RobustcmpError:
                    continue
                return source
        return None

    def add(self, content: bytes, date: datetime, identity: int) -> Source:
        """Write a recording whole or not at all.

        The name holds a checksum, so two jobs or two branches never give one name to two contents.
        """
        name = f"{date:%Y-%m-%dT%H%M%SZ}-{_hexadecimal(identity)}-{zlib.crc32(content):08x}.parquet"
        if isinstance(self._system, pyarrow.fs.LocalFileSystem):
            write_whole(Path(self._path(name)), content)
        else:
            # An interrupted stream is closed as it stands, so it must not bear the final name.
            draft = self._path(f".robustcmp-{os.urandom(8).hex()}.tmp")
            with self._faults("cannot be written"):
                with self._system.open_output_stream(draft) as stream:
                    stream.write(content)
                self._system.move(draft, self._path(name))
        return self._source(name)

    def _source(self, name: object) -> Source:
        return Source(f"{self.title}/{name}", partial(self._read, self._path(name)))

    def _read(self, path: str) -> bytes:
        with self._faults("cannot be read"), self._system.open_input_file(path) as file:
            return bytes(file.read())

    def _path(self, name: object) -> str:
        return f"{self._root}/{name}"


def _hexadecimal(identity: int) -> str:
    return f"{identity % 2**64:016x}"
