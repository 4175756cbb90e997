"""A folder on this machine, behind the few operations that SFTP has too. Each raises OSError."""

import asyncio
import fcntl
import os
import shutil
import stat
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from integrations.connectors.files.roots import OutsideRoots, confine


class Stamp(NamedTuple):
    size: int
    modified: float


class Folder(ABC):
    """Paths count from the Connection's folder."""

    @abstractmethod
    async def files(self, folder: str) -> dict[str, Stamp]:
        """Its regular files. A link is not one."""

    @abstractmethod
    async def stamp(self, path: str) -> Stamp | None:
        """None if nothing has that name."""

    @abstractmethod
    async def reach(self) -> None:
        """Fails if the Connection's own folder is missing, as that of a share which is not mounted is."""

    @abstractmethod
    async def make(self, folder: str) -> None: ...

    @abstractmethod
    async def download(self, path: str, copy: BinaryIO) -> None: ...

    @abstractmethod
    async def write(self, path: str, data: bytes) -> None:
        """A new file, on disk before it returns."""

    @abstractmethod
    async def move(self, path: str, target: str, replace: bool = False) -> None:
        """In one step. Raises FileExistsError rather than overwrite, unless told to."""

    @abstractmethod
    async def remove(self, path: str) -> None: ...

    def is_closed(self) -> bool:
        return False

    async def close(self) -> None: ...


class LocalFolder(Folder):
    def __init__(self, base: str) -> None:
        self.base = base

    def _real(self, path: str) -> Path:
        try:
            base = confine(self.base)
            real = confine(base / path)
        except OutsideRoots as error:
            raise PermissionError(str(error)) from None
        if not real.is_relative_to(base):
            raise PermissionError(f"{path} leads out of the Connection's folder.")
        return real

    def _entry(self, path: str) -> Path:
        """The name itself, and not what it may link to."""
        folder, _, name = path.rpartition("/")
        return self._real(folder) / name

    async def files(self, folder: str) -> dict[str, Stamp]:
        def look() -> dict[str, Stamp]:
            found = {}
            with os.scandir(self._real(folder)) as entries:
                for entry in entries:
                    try:
                        facts = entry.stat(follow_symlinks=False)
                    except FileNotFoundError:
                        continue
                    if stat.S_ISREG(facts.st_mode):
                        found[entry.name] = Stamp(facts.st_size, facts.st_mtime)
            return found

        return await asyncio.to_thread(look)

    async def stamp(self, path: str) -> Stamp | None:
        try:
            facts = await asyncio.to_thread(lambda: self._entry(path).lstat())
        except FileNotFoundError:
            return None
        return Stamp(facts.st_size, facts.st_mtime)

    async def reach(self) -> None:
        await asyncio.to_thread(lambda: os.scandir(self._real("")).close())

    async def make(self, folder: str) -> None:
        await asyncio.to_thread(lambda: self._real(folder).mkdir(parents=True, exist_ok=True))

    async def download(self, path: str, copy: BinaryIO) -> None:
        def download() -> None:
            with self._real(path).open("rb") as file:
                shutil.copyfileobj(file, copy)

        await asyncio.to_thread(download)

    async def write(self, path: str, data: bytes) -> None:
        def write() -> None:
            with self._entry(path).open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())

        await asyncio.to_thread(write)

    async def move(self, path: str, target: str, replace: bool = False) -> None:
        await asyncio.to_thread(self._move, path, target, replace)

    def _move(self, path: str, target: str, replace: bool) -> None:
        old, new = self._entry(path), self._entry(target)
        folder = os.open(new.parent, os.O_RDONLY)
        try:
            # A hard link would refuse an existing name by itself, but many shares have none.
            with suppress(OSError):
                fcntl.flock(folder, fcntl.LOCK_EX)
            if not replace and os.path.lexists(new):
                raise FileExistsError(f"{target} exists.")
            old.replace(new)
            with suppress(OSError):  # some shares cannot sync a folder
                os.fsync(folder)
        finally:
            os.close(folder)

    async def remove(self, path: str) -> None:
        await asyncio.to_thread(lambda: self._entry(path).unlink())
