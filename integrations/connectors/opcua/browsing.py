"""The children of a node, for the admin's node picker."""

from contextlib import suppress
from typing import Any

from asyncua import ua

from integrations.connectors.failures import Permanent
from integrations.connectors.opcua.session import Session
from integrations.connectors.opcua.statuses import failure_of
from integrations.connectors.opcua.variants import reading

MAX_CHILDREN = 500
_ATTRIBUTES = ["Value", "DataType", "ValueRank", "UserAccessLevel"]
_NODES_A_READ = 25  # a small PLC takes about a hundred attributes at once
_SHOWN = ua.NodeClass.Object | ua.NodeClass.Variable | ua.NodeClass.Method


async def children(session: Session, node: str, deadline: float) -> tuple[list[dict[str, Any]], bool]:
    """At most MAX_CHILDREN of them, and whether there are more."""
    references, more = await _references(session, node, deadline)
    rows = [
        {
            "name": each.DisplayName.Text or each.BrowseName.Name,
            "node": ua.NodeId(each.NodeId.Identifier, each.NodeId.NamespaceIndex).to_string(),
            "kind": each.NodeClass.name.lower(),
        }
        for each in references
    ]
    variables = [row for row in rows if row["kind"] == "variable"]
    for start in range(0, len(variables), _NODES_A_READ):
        batch = variables[start : start + _NODES_A_READ]
        found = iter(await session.attributes([row["node"] for row in batch], _ATTRIBUTES, deadline))
        for row in batch:
            value, data_type, rank, access = (next(found) for _ in _ATTRIBUTES)
            row |= reading(value) | {
                "writable": bool((access.to_python() or 0) & ua.AccessLevel.CurrentWrite.mask)
            }
            if data_type.to_python():
                with suppress(Permanent):
                    row["type"] = (
                        await session.shape(data_type.to_python(), rank.to_python(), deadline)
                    ).type_name
    return rows, more


async def _references(session: Session, node: str, deadline: float) -> tuple[list[Any], bool]:
    wanted = ua.BrowseDescription(
        NodeId=await session.node_id(node, deadline),
        BrowseDirection=ua.BrowseDirection.Forward,
        ReferenceTypeId=ua.NodeId(ua.Int32(ua.ObjectIds.HierarchicalReferences)),
        IncludeSubtypes=True,
        NodeClassMask=_SHOWN,
        ResultMask=ua.BrowseResultMask.All,
    )
    request = ua.BrowseParameters(RequestedMaxReferencesPerNode=MAX_CHILDREN + 1, NodesToBrowse=[wanted])
    async with session.asking(deadline) as driver:
        (page,) = await driver.browse(request)
        if page.StatusCode.is_bad():
            raise failure_of(page.StatusCode, changes=False)
        found = list(page.References or [])
        while page.ContinuationPoint and len(found) <= MAX_CHILDREN:
            (page,) = await driver.browse_next(ua.BrowseNextParameters(False, [page.ContinuationPoint]))
            found += page.References or []
    return found[:MAX_CHILDREN], len(found) > MAX_CHILDREN
