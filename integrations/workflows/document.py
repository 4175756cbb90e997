"""The XML of a BPMN file, and the items that Imixs adds to its elements."""

from django.utils.translation import gettext as _
from lxml import etree

from integrations import media
from integrations.workflows.graph import ModelError

BPMN = "{http://www.omg.org/spec/BPMN/20100524/MODEL}"
IMIXS = "{http://www.imixs.org/bpmn2}"
MAX_BYTES = 2 << 20

Xml = etree._Element


def parse(file: str | bytes) -> Xml:
    if len(file) > MAX_BYTES:
        raise ModelError(_("A model is at most %d MiB.") % (MAX_BYTES >> 20))
    try:
        root = media.parse_xml(file)
    except ValueError as error:
        raise ModelError(_("This is not well-formed XML: %s.") % error) from None
    if root.tag != f"{BPMN}definitions":
        raise ModelError(_("This is not a BPMN 2.0 file: its root element is %s.") % root.tag)
    return root


def stored_form(file: str | bytes) -> str:
    """One spelling whatever the file's encoding and line ends, so that the same model is no change."""
    return etree.tostring(parse(file), encoding="unicode") + "\n"


def tag_of(element: Xml) -> str:
    return etree.QName(element).localname


def name_of(element: Xml) -> str:
    return " ".join(element.get("name", "").split())


def text_of(element: Xml | None) -> str:
    """Markup typed straight into the file, and not as text, counts as text too."""
    if element is None:
        return ""
    inner = (
        etree.tostring(child, encoding="unicode") if isinstance(child.tag, str) else child.tail or ""
        for child in element
    )
    return "".join([element.text or "", *inner]).strip()


def items_of(element: Xml) -> dict[str, list[str]]:
    """Those that have a value."""
    items = {}
    for item in element.iterfind(f"{BPMN}extensionElements/{IMIXS}item"):
        if values := list(filter(None, map(text_of, item.findall(f"{IMIXS}value") or [item]))):
            items[item.get("name", "").lower()] = values
    return items


def definitions_of(event: Xml) -> list[str]:
    """What kinds of event it is, such as "link" or "timer"."""
    tags = map(tag_of, event.iterchildren(f"{BPMN}*"))
    return [tag.removesuffix("EventDefinition") for tag in tags if tag.endswith("EventDefinition")]
