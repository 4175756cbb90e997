"""Takes each finished file of a folder exactly once.

A file is first moved to working/, where its producer cannot overwrite it. The state says how many of
its records are committed, so whoever finds it there after a crash goes on from that point.
"""

import asyncio
import hashlib
import posixpath
import tempfile
import time
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from itertools import islice
from typing import Any, BinaryIO

from django.conf import settings

from integrations.connectors.files import reading
from integrations.connectors.files.folders import Folder, Stamp
from integrations.connectors.files.options import Watch
from integrations.connectors.files.records import BadFile, Record
from integrations.connectors.listening import Item, Problem, Sink, State

BATCH = 1000
_DRAFT_PREFIXES = (".", "~$")
_DRAFT_SUFFIXES = (".tmp", ".part", ".filepart", ".crdownload")
_OTHER_SHEETS = (".xls", ".xlsb", ".ods")  # taken only to say that they cannot be read


class Watcher:
    def __init__(self, folder: Folder, options: Watch, sink: Sink) -> None:
        self.folder, self.options, self.sink = folder, options, sink
        self.working = self._at("working", sink.name)
        self.unchanged_since: dict[tuple[str, Stamp], float] = {}

    def _at(self, *parts: str) -> str:
        return posixpath.join(self.options.folder, *parts)

    async def run(self) -> None:
        await self.folder.reach()
        await self.folder.make(self.working)
        await self.sink.connected()
        while True:
            left = await self.folder.files(self.working)
            for name in sorted(left, key=lambda name: _shown(name) != self.sink.state.get("file")):
                await self._collect(name)
            for name, stamp in self._finished(await self.folder.files(self.options.folder)):
                if await self._claim(name, stamp):
                    await self._collect(name)
            await asyncio.sleep(self.options.poll_seconds)

    def _finished(self, files: dict[str, Stamp]) -> list[tuple[str, Stamp]]:
        """Oldest first. By our own clock, since a server's may be off and a copy may keep old dates."""
        options, now = self.options, time.monotonic()
        self.unchanged_since = {
            (name, stamp): self.unchanged_since.get((name, stamp), now)
            for name, stamp in files.items()
            if stamp.size and self._matches(name.lower())
        }
        finished = [
            (name, stamp)
            for (name, stamp), since in self.unchanged_since.items()
            if now - since >= options.settle_seconds and name + options.ready_suffix in files
        ]
        return sorted(finished, key=lambda file: (file[1].modified, file[0]))

    def _matches(self, name: str) -> bool:
        pattern = self.options.pattern.lower()
        if pattern == "*" and not self.options.format_of(name) and not name.endswith(_OTHER_SHEETS):
            return False  # such as a database that shares the folder
        unasked = tuple(each for each in (*_DRAFT_SUFFIXES, self.options.ready_suffix.lower()) if each)
        is_draft = name.startswith(_DRAFT_PREFIXES) or (
            name.endswith(unasked) and not pattern.endswith(unasked)
        )
        return not is_draft and fnmatchcase(name, pattern)

    async def _claim(self, name: str, stamp: Stamp) -> bool:
        if self.sink.state.get("finished"):
            await self.sink.commit([], {})
        del self.unchanged_since[name, stamp]
        if await self.folder.stamp(self._at(name)) != stamp:  # the files before it may have taken long
            return False
        await self.folder.make(self.working)
        try:
            await self.folder.move(self._at(name), f"{self.working}/{name}")
        except FileNotFoundError:
            return False
        return True

    async def _collect(self, name: str) -> None:
        path = f"{self.working}/{name}"
        marker = self._at(name + self.options.ready_suffix)
        if (
            self.options.ready_suffix
            and await self.folder.stamp(marker)
            and not await self.folder.stamp(self._at(name))
        ):
            await self.folder.remove(marker)
        # The system's temporary folder may be memory. This file has no name, so a crash leaves nothing.
        with tempfile.TemporaryFile(dir=settings.CMS_DATA_DIR) as copy:
            try:
                stamp = await self._download(path, copy)
            except PermissionError:
                await self._refuse(_shown(name), "The hub may not read it.", {})
                return await self._put_away(name, "failed")
            place = await self._store(_shown(name), copy)
        if await self.folder.stamp(path) != stamp:
            detail = f"{_shown(name)} went on growing, so its end was not collected. It is in failed/."
            await self.sink.commit(
                [Problem("gap", detail)], self.sink.state | {"finished": (place := "failed")}
            )
        await self._put_away(name, place)

    async def _download(self, path: str, copy: BinaryIO) -> Stamp | None:
        while True:
            stamp = await self.folder.stamp(path)
            copy.truncate(copy.seek(0))
            await self.folder.download(path, copy)
            if await self.folder.stamp(path) == stamp:
                return stamp
            await asyncio.sleep(self.options.settle_seconds)

    async def _refuse(self, name: str, cause: str, state: State) -> None:
        if stored := state.get("records"):  # the Collector was edited in the middle of the file
            cause = f"Its first {stored:,} rows were already stored. {cause}"
        bad = Problem("bad_input", f"{name} was set aside in failed/. {cause}", {"file": name})
        await self.sink.commit([bad], state | {"finished": "failed"})

    async def _store(self, name: str, copy: BinaryIO) -> str:
        """Returns where the file belongs."""
        digest = await asyncio.to_thread(_digest, copy)
        state: State = (
            self.sink.state
            if self.sink.state.get("digest") == digest
            else {"file": name, "digest": digest, "records": 0}
        )
        if state.get("finished"):
            return state["finished"]
        key = digest if self.options.repeats == "skip" else None
        if key and await self.sink.has(key):
            repeat = Problem(
                "duplicate", f"{name} has the content of a file collected before. It is in archive/."
            )
            await self.sink.commit([repeat], state | {"finished": "archive"})
            return "archive"
        try:
            records = await asyncio.to_thread(reading.read, copy, name, self.options)
        except OSError:
            raise
        except Exception as error:  # whatever the cause, one file must not hold up those behind it
            await self._refuse(name, str(error) if isinstance(error, BadFile) else repr(error), state)
            return "failed"

        items = (self._item(name, record) for record in islice(records, state["records"], None))
        batch = await asyncio.to_thread(list, islice(items, BATCH))
        while True:
            following = await asyncio.to_thread(list, islice(items, BATCH))
            state = state | {"records": state["records"] + len(batch)}
            if not following:
                break
            await self.sink.commit(batch, state)
            batch = following
        if batch:
            batch[-1].key = key  # on the last, so that only a file collected to its end counts as seen
        await self.sink.commit(batch, state | {"finished": "archive"})
        return "archive"

    def _item(self, name: str, record: Record) -> Item | Problem:
        source = f"{name}, line {record.line}" if record.line else name
        located = {"file": name, "line": record.line, "data": record.data}
        if record.fault:
            return Problem("bad_input", f"{source}: {record.fault}", located)
        return Item(located if self.options.with_source else record.data, None, source)

    async def _put_away(self, name: str, place: str) -> None:
        await self.folder.make(self._at(place))
        try:
            await self.folder.move(f"{self.working}/{name}", self._at(place, name))
        except FileExistsError:
            stem, extension = posixpath.splitext(name)
            dated = f"{stem[:50]}-{datetime.now(UTC):%Y%m%dT%H%M%S%f}{extension[:10]}"
            await self.folder.move(f"{self.working}/{name}", self._at(place, dated))


def _shown(name: str) -> str:
    return name.encode(errors="replace").decode()  # a name need not be UTF-8


def _digest(copy: Any) -> str:
    copy.seek(0)
    return hashlib.file_digest(copy, "sha256").hexdigest()
