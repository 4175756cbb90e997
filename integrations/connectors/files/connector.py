import asyncio
import io
import posixpath
import re
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from integrations.connectors import name_templates, outbound
from integrations.connectors.base import Connector, Endpoint, Job, Request, Traits
from integrations.connectors.failures import Failure, Offline, Permanent, Reply, Temporary, Unknown
from integrations.connectors.files import options, writing
from integrations.connectors.files.folders import Folder, LocalFolder
from integrations.connectors.files.roots import OutsideRoots, confine
from integrations.connectors.files.watching import Watcher
from integrations.connectors.listening import Sink

_UNLISTED = re.compile(r"^\.|[\ud800-\udfff]")


class FileConnector(Connector):
    label = "File (local or SFTP)"
    schemes = ("file", "sftp")
    example_url = "file:///srv/exchange or sftp://files.example.com/exchange"
    login_kinds = ("password",)
    Settings = options.Settings
    DeliveryOperation = options.Write
    CollectorOperation = options.Watch

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._folder: Folder | None = None
        self._opening: asyncio.Task[Folder] | None = None

    @classmethod
    def check_url(cls, url: str) -> None:
        parts = urlsplit(url)
        if parts.query or parts.fragment:
            raise ValueError("In a folder's address, write ? as %3F and # as %23.")
        if parts.scheme != "file":
            super().check_url(url)
        elif parts.netloc:
            raise ValueError("A folder of this machine is written with three slashes: file:///srv/exchange.")
        else:
            confine(unquote(parts.path))

    @classmethod
    def check_operation(cls, operation: Any, always_given: set[str] | None, content_type: str) -> None:
        if isinstance(operation, options.Write):
            name_templates.check(
                operation.path, None if always_given is None else {*always_given, writing.MESSAGE_ID}
            )
            name = PurePosixPath(operation.path)
            if (
                operation.path.endswith("/")
                or not name.name
                or options.FORMATS.get(name.suffix.lower()) == "xlsx"
            ):
                raise ValueError("The path must end in the name of a text file: CSV, JSON or XML.")

    @classmethod
    def hears(cls, url: str, operation: Any, written_url: str, written: Any) -> bool:
        if not isinstance(operation, options.Watch):
            return False
        watched = _location(url, posixpath.join(operation.folder, operation.pattern))
        target = _location(written_url, name_templates.as_glob(written.path))
        return len(watched) == len(target) and all(map(name_templates.may_coincide, watched, target))

    @classmethod
    def traits(cls, operation: options.Watch | options.Write) -> Traits:
        # Even a replaced file is not idempotent: its reader may have taken the first one.
        return Traits(fired_by_source=isinstance(operation, options.Watch))

    @classmethod
    def prepare(cls, job: Job, url: str, settings: Any) -> Request:
        return {"path": writing.path(job), "replace": job.operation.replace, "text": writing.text(job)}

    async def _open(self) -> Folder:
        url = urlsplit(self.endpoint.url)
        if url.scheme == "file":
            self._folder = LocalFolder(unquote(url.path))
        else:
            from integrations.connectors.files.sftp import SftpFolder

            self._folder = await SftpFolder.connect(self.endpoint)
        return self._folder

    async def _opened(self) -> Folder:
        if self._folder and not self._folder.is_closed():
            return self._folder
        if not self._opening or self._opening.done():
            self._opening = asyncio.create_task(self._open())
        return await asyncio.shield(self._opening)

    async def send(self, request: Request, message_id: str) -> Reply:
        folder, data = await self._opened(), request["text"].encode()
        path = request["path"].replace(f"{{{writing.MESSAGE_ID}}}", message_id)
        draft = posixpath.join(posixpath.dirname(path), f".{secrets.token_hex(8)}.tmp")
        failure: type[Failure] = Offline
        try:
            async with asyncio.timeout(self.endpoint.timeout):
                await folder.reach()
                failure = Temporary
                await folder.make(posixpath.dirname(path))
                await folder.write(draft, data)
                failure = Unknown  # until now, nothing could be seen under the file's name
                await folder.move(draft, path, request["replace"])
        except OSError as error:
            if isinstance(error, TimeoutError | ConnectionError):
                await folder.close()
                failure = Unknown if failure is Unknown else Offline
            elif failure is not Offline:
                with suppress(OSError):
                    await folder.remove(draft)
                is_final = isinstance(
                    error, FileExistsError | PermissionError | IsADirectoryError | NotADirectoryError
                )
                failure = Permanent if is_final else failure
            raise failure(f"{path} could not be written to {self.endpoint.url}: {_cause(error)}.") from None
        return Reply({"path": path, "bytes": len(data)})

    async def listen(self, operation: options.Watch, sink: Sink) -> None:
        try:
            await Watcher(await self._opened(), operation, sink).run()
        except OSError as error:
            place = posixpath.join(self.endpoint.url, operation.folder)
            raise Offline(f"{place} cannot be watched: {_cause(error)}.") from None

    async def sizes_in(self, path: str) -> dict[str, int]:
        """Leaves out hidden files, among them those still being written, and names that are not UTF-8."""
        async with self._reading(path) as folder:
            found = await folder.files(path)
        return {name: stamp.size for name, stamp in found.items() if not _UNLISTED.search(name)}

    async def download(self, path: str, max_bytes: int) -> bytes | None:
        """None if it is too large."""
        async with self._reading(path) as folder:
            if (stamp := await folder.stamp(path)) and stamp.size > max_bytes:
                return None
            await folder.download(path, copy := _Bounded(max_bytes))
        return copy.getvalue()

    @asynccontextmanager
    async def _reading(self, path: str) -> AsyncIterator[Folder]:
        try:
            async with asyncio.timeout(self.endpoint.timeout):
                yield await self._opened()
        except OSError as error:
            raise Offline(f"{path or 'The folder'} cannot be read: {_cause(error)}.") from None

    async def check(self) -> AsyncIterator[str]:
        if self.endpoint.url.startswith("sftp"):
            yield "connect and sign in"
        folder = await self._opened()
        yield "open the folder"
        try:
            await asyncio.wait_for(folder.reach(), self.endpoint.timeout)
        except OSError as error:
            raise Offline(f"{self.endpoint.url} cannot be opened: {_cause(error)}.") from None

    async def close(self) -> None:
        if self._opening:
            self._opening.cancel()
        if self._folder:
            await self._folder.close()


class _Bounded(io.BytesIO):
    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes

    def write(self, data: Any) -> int:
        if self.tell() + len(data) > self._max_bytes:
            raise OSError("it grew past the size limit while it was read")
        return super().write(data)


def _location(url: str, path: str) -> list[str]:
    """The server, then each level of the whole path."""
    parts = urlsplit(url)
    base = unquote(parts.path)
    if parts.scheme == "file":
        with suppress(OutsideRoots):
            base = str(confine(base))
    *folders, name = posixpath.normpath(posixpath.join(base or "/~", path)).split("/")
    return [f"{parts.hostname}:{parts.port or 22}", *folders, name.lower()]


def _cause(error: OSError) -> str:
    return outbound.describe(error).rstrip(".")
