"""What the OPC UA and Modbus helper panels show. Both only read."""

from collections.abc import Awaitable, Callable
from typing import Any, ClassVar

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _

from integrations import exact_json
from integrations.access import scope
from integrations.admin.base import Page, page, user_of
from integrations.connectors.failures import Failure
from integrations.models import Connection
from integrations.pipeline import runtime
from integrations.pipeline.hub import Hub

OBJECTS_FOLDER = "i=85"


class DevicePanel(Page):
    """Open to whoever could save a Collector that reads the same."""

    http_method_names = ["post"]
    permission = "integrations.change_collector"
    kind: ClassVar[str]

    def post(self, request: HttpRequest, pk: int) -> HttpResponse:
        reachable = scope.visible(
            Connection.objects.filter(kind=self.kind), user_of(request), self.permission
        )
        self.connection = get_object_or_404(reachable, pk=pk)
        try:
            context = self.look(request.POST.dict())
        except (Failure, ValueError) as problem:
            context = {"problem": str(problem)}
        return render(request, f"hub/kinds/{self.kind}_found.html", context)

    def look(self, asked: dict[str, Any]) -> dict[str, Any]:
        raise NotImplementedError

    def ask(self, question: Callable[[Any], Awaitable[Any]]) -> Any:
        """On the hub's own connection, since a PLC may allow only one."""

        async def work(hub: Hub) -> Any:
            with (await hub.catalogue.fresh()).links[self.connection.pk] as connector:
                return await question(connector)

        return runtime.call(work)


@page("connections/<int:pk>/nodes/", "opcua_nodes")
class OpcUaNodes(DevicePanel):
    kind = "opcua"

    def look(self, asked: dict[str, Any]) -> dict[str, Any]:
        from integrations.connectors.opcua.declarations import check_node_id
        from integrations.connectors.opcua.scalars import WRITABLE

        parent = check_node_id(asked.get("node") or OBJECTS_FOLDER)
        rows, more = self.ask(lambda connector: connector.browse(parent))
        for row in rows:
            row["shown"] = exact_json.dumps(row.get("value"))
            typed = {"type": row["type"]} if row.get("type") in WRITABLE else {}
            row["fields"] = exact_json.dumps({"name": row["name"], "node": row["node"]} | typed)
        return {"rows": rows, "more": more, "parent": parent}


@page("connections/<int:pk>/words/", "modbus_words")
class ModbusWords(DevicePanel):
    kind = "modbus"

    def look(self, asked: dict[str, Any]) -> dict[str, Any]:
        from integrations.connectors.modbus.points import BIT_TABLES, TABLES
        from integrations.connectors.modbus.words import CODES, ORDERS, word_count

        table, address = asked.get("table", ""), asked.get("address", "")
        if table not in TABLES or not address.isdecimal() or int(address) > 65535:
            raise ValueError(_("Choose a table, and an address from 0 to 65535."))
        place = {"name": f"{table}_{address}", "table": table, "address": int(address)}
        words = self.ask(lambda connector: connector.inspect(table, int(address)))
        if table in BIT_TABLES:
            return {"bit": _decoding(place, words)}
        return {
            "words": [
                (str(at), f"0x{word:04X}", f"{word:016b}") for at, word in enumerate(words, int(address))
            ],
            "orders": list(ORDERS),
            "decodings": [
                (name, [_decoding(place | {"type": name, "order": order}, words) for order in ORDERS])
                for name in CODES
                if word_count(name) <= len(words)
            ],
        }


def _decoding(fields: dict[str, Any], words: list[int]) -> dict[str, str]:
    from integrations.connectors.modbus.points import Place

    place = Place.model_validate(fields)
    return {"shown": exact_json.dumps(place.decode(words[: place.size])), "fields": exact_json.dumps(fields)}
