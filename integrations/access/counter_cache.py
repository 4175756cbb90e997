from typing import Any

from django.core.cache.backends.locmem import LocMemCache


class CounterCache(LocMemCache):
    """Takes a key as it is. Checking that memcached would accept it costs more than the count."""

    def make_and_validate_key(self, key: Any, version: int | None = None) -> Any:
        return key
