from typing import Any

from integrations.models import Trigger
from integrations.packs.keys import Key, Reference
from integrations.packs.scalars import settle
from integrations.packs.section import Section
from integrations.packs.sections import Applications


class Arguments(Key):
    def read(self, given: Any, row: Any, found: dict[Any, Any]) -> Any:
        """The contract decides what an unquoted value means: an order number 1.10 is text."""
        return super().read(
            settle(given, row.definition.contract.schema) if row.definition_id else {}, row, found
        )


class Triggers(Section):
    name = "triggers"
    model = Trigger
    parent, parent_field = Applications, "application"
    keys = (
        Key("code"),
        Key("description"),
        Key("active"),
        Reference("fires", field="definition"),
        Key("cron"),
        Key("interval_seconds"),
        Key("time_zone", always_written=True),
        Arguments("arguments", holds=dict[str, Any]),
        Key("allow_overlap"),
        Key("missed_runs"),
    )
