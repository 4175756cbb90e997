"""Limits and counts each use of an offer."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from integrations.access import limits
from integrations.access.callers import Caller
from integrations.connectors.failures import Failure
from integrations.expressions import ExpressionError
from integrations.pipeline.guards import over_limit
from integrations.pipeline.hub import Hub
from integrations.sandbox import ScriptError
from mcp_server.models import OfferUsage
from mcp_server.offers.shelf import Served
from mcp_server.protocol.errors import INTERNAL_ERROR, TOO_MANY, RpcError

if TYPE_CHECKING:
    from mcp_server.integration.server import IntegrationServer

GATHER_SECONDS = 0.25  # a read stores nothing else, so it does not wait for its count to reach the disk


@dataclass(slots=True)
class _Uses:
    row: Any
    caller: Caller
    calls: int = 0
    failures: int = 0
    last_failed: bool = False


_uncommitted: WeakKeyDictionary[Hub, dict[tuple[str, str], _Uses]] = WeakKeyDictionary()


@asynccontextmanager
async def metered(server: "IntegrationServer", served: Served, listing: bool = False) -> AsyncIterator[None]:
    """Raises RpcError. A folder's listings have an allowance of their own, and count only if they fail."""
    row, failed = served.row, True
    server.summary += f" {row.kind}={row.code}"
    try:
        group = f"list {served.key}" if listing else served.key
        if seconds := await limits.seconds_to_wait(group, server.caller.id, row.limit_per_minute):
            message = over_limit(row.code, row.limit_per_minute, seconds).message
            raise RpcError(TOO_MANY, message, data={"retry_after_seconds": seconds})
        yield
        failed = False
    except (ScriptError, ExpressionError, Failure) as error:
        raise RpcError(INTERNAL_ERROR, getattr(error, "raised", "") or str(error)) from None
    finally:
        if failed or not listing:
            _count(server.hub, served, server.caller, failed)


def _count(hub: Hub, served: Served, caller: Caller, failed: bool) -> None:
    if (waiting := _uncommitted.get(hub)) is None:
        waiting = _uncommitted[hub] = {}
        hub.spawn(_commit_soon(hub))
    uses = waiting.setdefault((served.key, caller.id), _Uses(served.row, caller))
    uses.calls += 1
    uses.failures += failed
    uses.last_failed = failed


async def _commit_soon(hub: Hub) -> None:
    await asyncio.sleep(GATHER_SECONDS)
    waiting = _uncommitted.pop(hub)
    await hub.database(_add, [waiting[key] for key in sorted(waiting)])  # in one order, or two could deadlock


def _add(batch: list[_Uses]) -> None:
    now = timezone.now()
    with transaction.atomic():
        for uses in batch:
            whose = {f"{uses.row.kind}_id": uses.row.pk, "caller": uses.caller.id}
            counter = OfferUsage.objects.filter(**whose)
            if not counter.exists() and type(uses.row).objects.filter(pk=uses.row.pk).exists():
                OfferUsage.objects.bulk_create([OfferUsage(**whose, last_used_at=now)], ignore_conflicts=True)
            counter.update(
                calls=F("calls") + uses.calls,
                failures=F("failures") + uses.failures,
                caller_name=uses.caller.name,
                last_failed=uses.last_failed,
                last_used_at=now,
            )
