"""Reads a Collector's state, and changes it only from the version that was read."""

from dataclasses import dataclass

from integrations import exact_json
from integrations.connectors.listening import State
from integrations.models import CollectorState


class Superseded(Exception):
    """Another run committed first, so what this one collected may already be stored."""


@dataclass(frozen=True)
class Remembered:
    definition_id: int
    name: str
    value: State
    version: int

    def followed_by(self, value: State) -> "Remembered":
        return Remembered(self.definition_id, self.name, value, self.version + 1)

    def store(self) -> None:
        """For a Change's guard: it commits with that Change's messages."""
        previous = CollectorState.objects.filter(pk=self.definition_id, version=self.version - 1)
        if not previous.update(value=exact_json.dumps(self.value), version=self.version):
            raise Superseded


def read(definition_id: int) -> Remembered:
    row, _ = CollectorState.objects.get_or_create(pk=definition_id)
    return Remembered(definition_id, row.name, exact_json.load_stored(row.value), row.version)
