"""Messages and attempts as plain rows. A model instance would cost more than the rest of a call."""

import random
from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any, Self

import msgspec
from django.db.models import QuerySet

from integrations.models import Message
from integrations.models.message import unseal

Stamp = str  # UTC, spelt as Django spells it in SQLite; PostgreSQL reads the same text
_EPOCH = datetime(1970, 1, 1)
_noise = random.Random().getrandbits  # an id is no secret: only its sender can look it up
_FREE_BITS, _VERSION_BITS = 0x0FFF_3FFF_FFFF_FFFF_FFFF, 0x7000_8000_0000_0000_0000


def stamp(seconds: float) -> Stamp:
    whole = int(seconds)
    return f"{_whole_second(whole)}.{int((seconds - whole) * 1_000_000):06d}"


@lru_cache(maxsize=64)
def _whole_second(seconds: int) -> str:
    return str(_EPOCH + timedelta(0, seconds))


def seconds_of(moment: Stamp) -> float:
    return (datetime.fromisoformat(moment) - _EPOCH).total_seconds()


def new_uid(seconds: float) -> str:
    """A version 7 UUID: ids grow with time, so their index is written at one end only."""
    digits = f"{int(seconds * 1000) << 80 | _noise(80) & _FREE_BITS | _VERSION_BITS:032x}"
    return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"


class Row(msgspec.Struct, gc=False):
    """The columns of Message, which explains them."""

    uid: str
    definition_id: int
    origin: str
    caller: str
    caller_name: str
    tool: str
    encrypted: bool
    payload: str
    status: str
    created_at: Stamp
    updated_at: Stamp
    parent_uid: str | None = None
    idempotency_key: str | None = None
    prepared: str = ""
    reveals_reply: bool = False
    reason: str = ""
    detail: str = ""
    attempts: int = 0
    attempts_forgiven: int = 0
    tried_once: bool = False
    chain_started_at: Stamp | None = None
    expires_at: Stamp | None = None
    line: str | None = None
    has_turn: bool = False
    due_at: Stamp | None = None
    claims: int = 0
    claimed_by: str = ""
    deadline: Stamp | None = None

    @classmethod
    def of(cls, values: Iterable[Any]) -> Self:
        plain: list[Any] = [_as_stamp(value) if type(value) is datetime else value for value in values]
        return cls(*plain)

    @classmethod
    def read(cls, messages: QuerySet[Message]) -> list[Self]:
        return [cls.of(values) for values in messages.values_list(*cls.__struct_fields__)]

    @property
    def input(self) -> Any:
        return unseal(self.payload, self.encrypted)


class AttemptRow(msgspec.Struct, gc=False):
    message_id: str
    number: int
    started_at: Stamp
    finished_at: Stamp
    outcome: str
    detail: str
    request: str
    reply: str


def _as_stamp(moment: datetime) -> Stamp:
    return moment.replace(tzinfo=None).isoformat(" ", "microseconds")
