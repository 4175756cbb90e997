"""Reads a setting from the environment, or stops the start with a hint."""

import math
import os
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar
from zoneinfo import ZoneInfo

from django.core.exceptions import ImproperlyConfigured

T = TypeVar("T")

_LOG_LEVELS = ("DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL")


def number(name: str, default: float) -> float:
    """django-environ drops what is not a digit, so it would read 1m as 1."""
    return _read(name, str(default), "a number, 0 or more", float, lambda value: 0 <= value < math.inf)


def time_zone(name: str, default: str) -> str:
    return _read(name, default, "a zone such as Europe/Berlin", str, ZoneInfo)


def log_level(name: str, default: str) -> str:
    return _read(name, default, f"one of {', '.join(_LOG_LEVELS)}", str.upper, _LOG_LEVELS.__contains__)


def _read(name: str, default: str, hint: str, parse: Callable[[str], T], fits: Callable[[T], object]) -> T:
    text = os.environ.get(name) or default
    with suppress(ValueError, KeyError, OSError):
        if fits(value := parse(text)):
            return value
    raise ImproperlyConfigured(f"{name} must be {hint}; it is {text!r}.")
