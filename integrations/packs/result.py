import sys
from dataclasses import dataclass, field
from difflib import unified_diff
from typing import Any

from django.utils.translation import gettext as _

from integrations.packs.yaml_writing import write_yaml


@dataclass(frozen=True)
class Change:
    row: Any  # after a dry run, a created row is not in the database
    before: dict[str, Any] | None  # as a Pack writes it; None if it is new
    after: dict[str, Any]

    @property
    def created(self) -> bool:
        return self.before is None

    @property
    def title(self) -> str:
        return f"{'+' if self.created else '~'} {self.row._meta.verbose_name} {self.row}"

    @property
    def lines(self) -> list[str]:
        """Its YAML, each line led by `+`, `-` or a space."""
        return self._lines(context=2)

    @property
    def all_lines(self) -> list[str]:
        return self._lines(context=sys.maxsize)

    def _lines(self, context: int) -> list[str]:
        before = write_yaml(self.before).splitlines() if self.before else []
        lines = list(unified_diff(before, write_yaml(self.after).splitlines(), n=context, lineterm=""))[3:]
        return ["  ..." if line.startswith("@@") else f"{line[0]} {line[1:]}" for line in lines]


@dataclass
class Result:
    dry_run: bool = False
    changes: list[Change] = field(default_factory=list)
    unchanged: int = 0
    # Exposed tools whose work the Pack changes: switched off, or in a dry run the ones that would have to be.
    tools_switched_off: list[str] = field(default_factory=list)
    rows_switched_off: list[Any] = field(default_factory=list)
    secrets_to_set: dict[str, list[str]] = field(default_factory=dict)  # the hosts each would be sent to

    @property
    def diff(self) -> str:
        return "\n".join("\n    ".join([change.title, *change.lines]) for change in self.changes)

    @property
    def summary(self) -> str:
        created = sum(change.created for change in self.changes)
        counts = {"created": created, "changed": len(self.changes) - created, "unchanged": self.unchanged}
        return _("%(created)d new, %(changed)d changed, %(unchanged)d unchanged.") % counts
