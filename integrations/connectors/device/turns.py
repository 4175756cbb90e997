"""One write at a time to a device, across every process of the hub."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from hashlib import blake2b
from typing import Any

import filelock
from django.conf import settings
from django.db import connections

from integrations.connectors.failures import Temporary

_POLL_SECONDS = 0.005
_UNLOCK_SECONDS = 2


class Turns:
    """A process that dies loses its turn with its file handle or its database session."""

    def __init__(self, device: str) -> None:
        key = int.from_bytes(blake2b(device.encode(), digest_size=8).digest(), signed=True)
        self._here = asyncio.Lock()  # first come, first served
        self._everywhere = (
            _DatabaseLock(key) if connections["default"].vendor == "postgresql" else _FileLock(key)
        )

    @asynccontextmanager
    async def take(self, deadline: float) -> AsyncIterator[None]:
        async with AsyncExitStack() as held:
            try:
                async with asyncio.timeout_at(deadline):
                    await held.enter_async_context(self._here)
                    await held.enter_async_context(self._everywhere.held())
            except TimeoutError:
                raise Temporary("Other writes kept the device busy. Nothing was written.") from None
            yield

    async def close(self) -> None:
        await self._everywhere.close()


class _FileLock:
    def __init__(self, key: int) -> None:
        self._lock = filelock.FileLock(settings.CMS_DATA_DIR / "locks" / f"device{key}.lock")

    @asynccontextmanager
    async def held(self) -> AsyncIterator[None]:
        while True:
            try:
                self._lock.acquire(blocking=False)
                break
            except filelock.Timeout:
                await asyncio.sleep(_POLL_SECONDS)
        try:
            yield
        finally:
            self._lock.release()

    async def close(self) -> None:
        pass


class _DatabaseLock:
    def __init__(self, key: int) -> None:
        self._key = key
        self._session: Any = None

    @asynccontextmanager
    async def held(self) -> AsyncIterator[None]:
        import psycopg

        try:
            await self._acquire()
        except BaseException as error:
            await self.close()
            if isinstance(error, psycopg.Error):
                raise Temporary("The hub's database gave no turn to write. Nothing was written.") from None
            raise
        try:
            yield
        finally:
            await self._release()

    async def _release(self) -> None:
        import psycopg

        try:
            async with asyncio.timeout(_UNLOCK_SECONDS):
                await self._session.execute("select pg_advisory_unlock_all()")
        except BaseException as error:
            await self.close()  # which unlocks too
            if not isinstance(error, psycopg.Error | TimeoutError):  # these must not hide the write's outcome
                raise

    async def _acquire(self) -> None:
        import psycopg

        if self._session is None:
            options = connections["default"].get_connection_params()
            del options["cursor_factory"], options["context"]  # Django's are not asynchronous
            self._session = await psycopg.AsyncConnection.connect(autocommit=True, **options)
        await self._session.execute("select pg_advisory_lock(%s)", [self._key])

    async def close(self) -> None:
        session, self._session = self._session, None
        if session is not None:
            await session.close()
