"""Gives each request a catalogue that is no older than the request."""

import asyncio
import sqlite3
from collections.abc import Callable

from django.db import connection

from integrations import revision
from integrations.catalogue.link import Link
from integrations.catalogue.snapshot import Catalogue
from integrations.database import DatabaseThreads


class Keeper:
    current: Catalogue

    def __init__(self, retire: Callable[[Link], object]) -> None:
        self._retire = retire
        self._thread = DatabaseThreads(1, "catalogue")
        self._waiting: list[asyncio.Future[Catalogue]] = []
        self._refreshing: asyncio.Task[None] | None = None
        self._just_read = False
        self._embedded: sqlite3.Connection | None = None

    async def start(self) -> None:
        self.current = await self._thread(Catalogue.load)
        if connection.vendor == "sqlite":
            self._embedded = sqlite3.connect(
                connection.settings_dict["NAME"], timeout=0, isolation_level=None
            )

    def close(self) -> None:
        self._thread.close()
        if self._embedded:
            self._embedded.close()

    async def fresh(self) -> Catalogue:
        """Raises Unavailable."""
        if self._just_read:
            return self.current
        if self._embedded and self._embedded_is_current(self._embedded):
            # Whoever runs before this callback was already waiting to, so had arrived before the read.
            self._just_read = True
            asyncio.get_running_loop().call_soon(setattr, self, "_just_read", False)
            return self.current
        self._waiting.append(waiter := asyncio.get_running_loop().create_future())
        self._refreshing = self._refreshing or asyncio.create_task(self._refresh())
        return await waiter

    def _embedded_is_current(self, database: sqlite3.Connection) -> bool:
        # On the event loop: in WAL mode this read waits for no one, and costs a tenth of a hop to a thread.
        try:
            return database.execute(revision.SQL).fetchall() == [(self.current.revision,)]
        except sqlite3.Error:
            return False

    async def _refresh(self) -> None:
        """Those who arrive during a read wait for the next one, and share it."""
        while self._waiting:
            waiters, self._waiting = self._waiting, []
            try:
                self._adopt(await self._thread(self._newest))
            except Exception as error:
                for waiter in waiters:
                    if not waiter.done():
                        waiter.set_exception(error)
            for waiter in waiters:
                if not waiter.done():
                    waiter.set_result(self.current)
        self._refreshing = None

    def _newest(self) -> Catalogue:
        return self.current if revision.read() == self.current.revision else Catalogue.load(self.current)

    def _adopt(self, newest: Catalogue) -> None:
        if newest is not self.current:
            for link in self.current.links.values():
                if newest.links.get(link.id) is not link:
                    self._retire(link)
            self.current = newest
