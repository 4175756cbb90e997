import asyncio
from contextlib import suppress
from functools import cached_property
from typing import Any

from django.db.models import Model

from integrations.connectors.base import Connector
from integrations.connectors.failures import Offline
from integrations.models import Connection
from integrations.secrecy.scan import Scanner


class Link:
    """A Connection in use. `with link as connector:` lends its one connector."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.id: int = connection.pk
        self.set_offline: bool = connection.application.offline
        self.next_send_at = 0.0  # paces the queue at the Connection's rate
        self._connector: Connector | None = None
        self._borrowers = 0
        self._scanner: tuple[tuple[str, ...], Scanner] | None = None

    @staticmethod
    def fingerprint_of(connection: Connection) -> list[Any]:
        parts: list[Model | None] = [
            connection,
            connection.application,
            connection.credential,
            connection.certificate,
        ]
        values = [
            getattr(part, each.attname) for part in parts if part for each in part._meta.concrete_fields
        ]
        grant = getattr(connection, "grant", None)  # a new sign-in starts afresh; a refresh does not
        return [*values, grant and grant.given_at]

    @cached_property
    def fingerprint(self) -> list[Any]:
        return self.fingerprint_of(self.connection)

    @cached_property
    def settings(self) -> Any:
        return self.connection.parsed_settings()

    def __enter__(self) -> Connector:
        if self.set_offline:
            raise Offline(f"An operator set {self.connection.application.code} offline.")
        if self._connector is None:
            self._connector = self.connection.connector(self.connection.endpoint())
        self._borrowers += 1
        return self._connector

    def __exit__(self, *exception: object) -> None:
        self._borrowers -= 1

    def scanner(self, common: Scanner) -> Scanner:
        """`common`, unless this Connection has secrets of its own to add: short ones, and session tokens."""
        session = self._connector.session_secrets if self._connector else ()
        if not session and not self._local_secrets:
            return common
        if self._scanner is None or self._scanner[0] != session or self._scanner[1].next is not common:
            self._scanner = session, Scanner([*session, *self._local_secrets], then=common)
        return self._scanner[1]

    @cached_property
    def _local_secrets(self) -> list[str]:
        login = self.connection.credential
        return [login.secret] if login and 0 < len(login.secret) < Scanner.SHORT else []

    async def close(self, grace_seconds: float = 0) -> None:
        """Waits for calls that were routed here before the Connection changed."""
        await asyncio.sleep(grace_seconds)
        while self._borrowers:  # noqa: ASYNC110 - polling keeps signalling out of every send
            await asyncio.sleep(0.1)
        connector, self._connector = self._connector, None
        if connector:
            with suppress(Exception):  # a peer that is already gone
                await connector.close()
