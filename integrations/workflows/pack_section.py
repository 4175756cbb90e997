from collections.abc import Iterable
from typing import Any

from django.db.models import Model

from integrations.models import Workflow
from integrations.packs.keys import Key
from integrations.packs.sections import DERIVED, InterfaceParts


class Workflows(InterfaceParts):
    name = "workflows"
    model = Workflow
    keys = (Key("code"), Key("description", harmless=True), Key("bpmn"))
    left_out = dict.fromkeys(("application", "version", "changed_at"), DERIVED)

    def bears_on(self, row: Any) -> Iterable[Model]:
        return row.deliveries() if row.pk else []
