"""Only a screen follows its reader's language. What is stored or sent is English."""

from typing import Any

from django.utils import translation
from django.utils.functional import lazy


def english() -> translation.override:
    return translation.override("en")


def filled(text: Any, values: Any) -> Any:
    """`text % values`, kept lazy, for a sentence that is both shown and recorded."""
    return lazy(lambda: text % values, str)()
