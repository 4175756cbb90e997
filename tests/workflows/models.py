"""Small Imixs models, written in a line each: t100 is a task, e10 an event, g a gateway."""

import re
from itertools import pairwise
from xml.sax.saxutils import escape, quoteattr

from audit.log import TERMINAL
from integrations import editing
from integrations.models import Delivery
from integrations.packs import import_pack
from integrations.workflows.drafting import draft_model

TOOL = '<imixs-ai name="TOOL"></imixs-ai>'
_TAGS = {
    "start": "startEvent",
    "end": "endEvent",
    "t": "task",
    "e": "intermediateCatchEvent",
    "g": "exclusiveGateway",
    "choice": "eventBasedGateway",
    "fork": "parallelGateway",
    "sub": "subProcess",
    "throw": "intermediateThrowEvent",
    "catch": "intermediateCatchEvent",
}


def items(**values):
    listed = "".join(
        f'<imixs:item name="{name}"><imixs:value>{escape(value)}</imixs:value></imixs:item>'
        for name, value in values.items()
    )
    return f"<b:extensionElements>{listed}</b:extensionElements>"


def result(text):
    return items(txtactivityresult=text)


def bpmn(paths, version="invoice-de-1.0", when=None, names=None, **inside):
    """`paths` is like "start t100 e10 t200, e10_b t200". `when` maps "g t200" to that flow's condition."""
    chains = [path.split() for path in paths.split(",")]
    parts = []
    for key in dict.fromkeys(key for chain in chains for key in chain):
        kind, number = re.match(r"([a-z]+)(\d*)", key).groups()
        name, inner = (names or {}).get(key, key), inside.get(key, "")
        attribute = {"t": f' imixs:processid="{number}"', "e": f' imixs:activityid="{number}"'}.get(kind, "")
        if kind in ("throw", "catch"):
            name, inner = f"LINK{number}", "<b:linkEventDefinition/>"
        parts.append(
            f'<b:{_TAGS[kind]} id="{key}" name={quoteattr(name)}{attribute}>{inner}</b:{_TAGS[kind]}>'
        )
    for source, target in dict.fromkeys(pair for chain in chains for pair in pairwise(chain)):
        condition = escape((when or {}).get(f"{source} {target}", ""))
        parts.append(
            f'<b:sequenceFlow id="{source}-{target}" sourceRef="{source}" targetRef="{target}">'
            f"<b:conditionExpression>{condition}</b:conditionExpression></b:sequenceFlow>"
        )
    return (
        '<b:definitions xmlns:b="http://www.omg.org/spec/BPMN/20100524/MODEL" '
        f'xmlns:imixs="http://www.imixs.org/bpmn2">\n{items(txtworkflowmodelversion=version)}\n'
        '<b:process id="process" name="Invoices">\n' + "\n".join(parts) + "\n</b:process></b:definitions>"
    )


APPROVAL = "start t100 e10 g t200 choice e20 t300, g t300, choice e30 t900, e10_note t200"
LARGE = "workitem.getItemValueDouble('invoice.total') > 1000"


def approval(paths=APPROVAL, condition=LARGE, **changes):
    names = {"t200": "Waiting", "t300": "Approved", "t900": "Rejected", "e20": "Approve", "e30": "Reject"}
    tagged = dict.fromkeys(("e10", "e20", "e30", "e10_note"), result(TOOL))
    return bpmn(paths, when={"g t200": condition}, names=names, **tagged | changes)


def upload(text, application="MES", interface="ORDERS", **options):
    draft = draft_model(text, application, interface)
    return import_pack(TERMINAL, draft.pack, partial=True, **options)


def expose_all():
    for delivery in Delivery.objects.filter(active=True):
        editing.switch_tool(TERMINAL, delivery, True)
