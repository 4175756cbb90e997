"""The texts that a form takes from a declaration: a connector's label, and its fields' titles and help."""

from collections.abc import Iterator

from django.utils import translation

from integrations.admin.structure import node_for
from integrations.admin.structure.nodes import Group, Node, Rows
from integrations.connectors import KINDS, connector_class
from translations.marked import Text


def declared_texts() -> list[Text]:
    found = []
    with translation.override("en"):
        for kind in KINDS:
            connector = connector_class(kind)
            texts = [connector.label]
            for model in (connector.Settings, connector.DeliveryOperation, connector.CollectorOperation):
                texts += _shown(node_for(model), set()) if model else []
            found += [Text(text, f"kinds/{kind}") for text in texts]
    return found


def _shown(node: Node, seen: set[Node]) -> Iterator[str]:
    if node in seen:  # a row may hold rows of its own kind
        return
    seen.add(node)
    yield from (str(text) for text in (node.label, node.help) if text)
    if isinstance(node, Rows):
        yield from _shown(node.row, seen)
    elif isinstance(node, Group):
        for child in node.children.values():
            yield from _shown(child, seen)
