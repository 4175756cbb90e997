"""How often: counters in fixed windows, kept by django-ratelimit in memory or in Redis."""

import asyncio
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context
from typing import Any

from django.conf import settings
from django_ratelimit.core import get_usage

from integrations.database import Unavailable

WINDOW_SECONDS = 60
REST_SECONDS = 1  # after Redis failed, so that waiting calls do not each sit out its timeout

log = logging.getLogger("cms.limits")
_SHARED = bool(settings.REDIS_URL)
# Django makes a cache, and a Redis connection, for each context, and every request has a context of its own.
_threads, _context = ThreadPoolExecutor(8, "limits"), Context()
_resting_until = 0.0


async def seconds_to_wait(group: str, key: str, per_minute: int) -> int:
    """Counts one use. Returns 0 if it is within the limit. Raises Unavailable if it cannot be counted."""
    if _SHARED:
        return await asyncio.get_running_loop().run_in_executor(
            _threads, _count_in_redis, group, key, per_minute
        )
    return _context.run(_count, group, key, per_minute)


def _count_in_redis(group: str, key: str, per_minute: int) -> int:
    from redis import RedisError

    global _resting_until
    if time.monotonic() > _resting_until:
        try:
            return _count(group, key, per_minute)
        except (RedisError, Unavailable) as error:
            _resting_until = time.monotonic() + REST_SECONDS
            log.error("Redis is not available: %s", error)
    raise Unavailable("The hub cannot check the call limit: Redis is away. Try again shortly.")


def _count(group: str, key: str, per_minute: int) -> int:
    # The library joins the parts of its key with nothing between them.
    usage = get_usage(f"|{key}|", group, key=_key, rate=(per_minute, WINDOW_SECONDS), increment=True)
    if not usage["should_limit"]:
        return 0
    if not usage["limit"]:
        raise Unavailable("The hub cannot check the call limit. Try again shortly.")
    return max(usage["time_left"], 0) + 1  # a window includes its last second


def _key(group: str, key: Any) -> Any:
    return key
