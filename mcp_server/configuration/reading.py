"""Tools that list and read configuration."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Q

from integrations import exact_json, packs
from integrations.models import Application, OutboundCredential, Proposal
from integrations.packs.section import FORMAT_VERSION, Section, sections
from integrations.packs.yaml_writing import write_yaml
from integrations.pipeline.refusals import Refused
from mcp_server.configuration.tool import APPLICATION, Fields, Session, iso, not_found, text, texts, tool
from mcp_server.results import MAX_RESULT_BYTES

PAGE = 150
LATEST_PROPOSALS = 20
_SUMMARY = ("name", "kind", "url", "active", "exposed", "tool_name", "offline", "writes_frozen")
_DESCRIPTION_CHARACTERS = 120


def _parts() -> list[Section]:
    return [section for section in sections() if section.parent]


@tool(
    "Start here. Without `application`: the Applications, the names of the Outbound Credentials, and what "
    "became of your latest proposals. With it: that Application's Connections, Interfaces, Deliveries, "
    "Collectors, Triggers, Workflows, resources and prompts, with whether each is active and exposed.",
    optional={
        "application": APPLICATION,
        "search": text("Only those whose code contains this."),
        "offset": {"type": "integer", "minimum": 0, "maximum": 10**6, "description": "From `next_offset`."},
    },
)
def list_configuration(session: Session, application: str = "", search: str = "", offset: int = 0) -> Fields:
    matching = Q(code__icontains=search)
    applications = session.visible(Application.objects.all())
    if not application:
        return _page(session, {"applications": applications.filter(matching)}, offset) | _of_the_hub(session)
    if not (owner := applications.filter(code=application).first()):
        raise not_found(f"Application {application}")
    lists = {}
    for section in _parts():
        rows = session.visible(section.rows().filter(matching, application=owner))
        lists[section.name] = rows.select_related(section.parent_field).order_by("code")
    return {"application": _summary(session, owner), **_page(session, lists, offset)}


def _page(session: Session, lists: dict[str, Any], offset: int) -> Fields:
    """One page of all the lists, laid end to end."""
    page: Fields = {}
    before = 0
    for name, rows in lists.items():
        if shown := [
            _summary(session, row) for row in rows[max(offset - before, 0) : max(offset + PAGE - before, 0)]
        ]:
            page[name] = shown
        before += rows.count()
    return page | {"total": before} | ({"next_offset": offset + PAGE} if before > offset + PAGE else {})


def _summary(session: Session, row: Any) -> Fields:
    description = session.catalogue.agent_scanner.clean_text(row.description)  # half a secret would pass
    facts = {"code": row.code, "description": description[:_DESCRIPTION_CHARACTERS]}
    if hasattr(row, "interface_id"):
        facts["interface"] = row.interface.code
    facts |= {name: getattr(row, name) for name in _SUMMARY if hasattr(row, name)}
    return {name: value for name, value in facts.items() if value != ""}


def _of_the_hub(session: Session) -> Fields:
    credentials = session.visible(OutboundCredential.objects.all()).values("name", "kind")
    own = Proposal.objects.filter(author=session.actor.name).defer("pack", "review")
    return {
        "outbound_credentials": list(credentials),
        "your_proposals": [
            {
                "id": each.pk,
                "changes": each.subject,
                "status": each.status,
                "decided_at": iso(each.decided_at),
                "url": session.link(each),
            }
            for each in own[:LATEST_PROPOSALS]
        ],
    }


@tool(
    "Reads whatever has this code in an Application (a Connection, Interface, Delivery, Collector, Trigger, "
    "resource or prompt) as a small Pack, which you can edit and give to apply_pack. Without `code`: the "
    "Application itself. Keys at their default are left out.",
    {"application": APPLICATION},
    {"code": text("A code from list_configuration.", 64)},
)
def read_configuration(session: Session, application: str, code: str = "") -> Fields:
    if not code:
        owner = session.visible(Application.objects.filter(code=application)).first()
        section = next(each for each in sections() if each.model is Application)
        found = [(section, owner)] if owner else []
    else:
        found = list(_with_code(session, application, code))
    if not found:
        raise not_found(f"{application}/{code}" if code else f"Application {application}")
    return {
        "found": [
            {"list": section.name, "admin_url": session.link(row), "pack": _whole(_as_pack(section, row))}
            for section, row in found
        ]
    }


def _with_code(session: Session, application: str, code: str) -> Iterator[tuple[Section, Any]]:
    for section in _parts():
        if row := session.find(section.rows(), application, code):
            yield section, row


def _as_pack(section: Section, row: Any) -> str:
    data = {section.name: [section.entry(row)]}
    while section.parent:
        row, section = getattr(row, section.parent_field), section.parent()
        data = {section.name: [{"code": row.code, **data}]}
    return write_yaml({"pack": FORMAT_VERSION, **data})


@tool(
    "Exports Applications as one Pack in YAML: all of them that your user may see, and no secret.",
    optional={"applications": texts("Their codes. Without it: all.")},
)
def export_pack(session: Session, applications: tuple[str, ...] = ()) -> Fields:
    return {"pack": _whole(packs.export_pack(session.actor, applications))}


def _whole(pack: str) -> str:
    """A Pack that was cut short would still import, and would then cut the configuration short."""
    if len(exact_json.encode(pack)) > MAX_RESULT_BYTES - 1000:
        raise Refused(
            "too_large",
            f"This Pack is over the {MAX_RESULT_BYTES // 1000} KB of a tool result. Ask for one Application, "
            "read one part with read_configuration, or have a person export it in the admin.",
        )
    return pack
