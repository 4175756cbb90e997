from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

Path = tuple[str | int, ...]
MAX_SHOWN = 100


@dataclass(frozen=True)
class Problem:
    message: str
    path: Path = ()
    line: int | None = None  # a Pack given as plain data has none

    @property
    def key(self) -> str:
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path)
        return "".join(steps).removeprefix(".")

    def __str__(self) -> str:
        place = ", ".join(filter(None, [_("line %d") % self.line if self.line else "", self.key]))
        return f"{place}: {self.message}" if place else self.message


class PackError(ValidationError):
    """Nothing was changed. `messages` has one line for each of the first `problems`."""

    def __init__(self, *problems: Problem) -> None:
        self.problems = list(problems)
        lines = [str(problem) for problem in problems[:MAX_SHOWN]]
        if len(problems) > MAX_SHOWN:
            lines.append(_("And %d more.") % (len(problems) - MAX_SHOWN))
        super().__init__(lines)

    def __str__(self) -> str:
        return "\n".join(self.messages)


def no_such_key(name: str, known: Iterable[str]) -> str:
    known = list(known)
    if close := get_close_matches(name[:100].lower(), known, n=1, cutoff=0.75):
        return _("No such key. Did you mean %s?") % close[0]
    return _("No such key. The keys here are: %s.") % ", ".join(known)
