"""Tools that draft and propose. What they may do is decided in integrations.access.agents."""

from typing import Any

from integrations import exact_json, openapi
from integrations.packs import PackError, Problem
from integrations.packs.importing import MAX_AGENT_ENTRIES
from integrations.packs.proposals import apply_or_propose
from integrations.pipeline.refusals import Refused
from integrations.secrecy.scan import REDACTED
from mcp_server.configuration.tool import APPLICATION, Fields, Session, text, texts, tool

MAX_PACK_CHARACTERS = 1_000_000
_OPTIONS = {
    "dry_run": {"type": "boolean", "description": "Only check it and return the diff. Nothing is stored."},
    "note": text("Why, for the person who reads the proposal, if it becomes one.", 2000),
}
_NEXT = {
    "unchanged": "The hub already has all of this.",
    "would_apply": "Nothing was stored. Call again without dry_run to store it.",
    "would_propose": "Nothing was stored. Without dry_run it becomes a proposal, for a person to apply.",
    "applied": "Stored. New Definitions and Triggers are inactive, and nothing is exposed: ask a person to "
    "activate and expose them in the admin.",
    "proposed": "Nothing has changed yet. Give proposal_url to a person, who applies or rejects it there.",
}


@tool(
    "Creates and changes configuration from a Pack; read get_reference first. Send only what changes: keys "
    "you leave out stay as they are, null resets a key, and a list or `operation` is replaced whole. All of "
    "it applies or none, and nothing is deleted. What is new starts inactive and unexposed. If any part "
    "changes something in use, activates something or uses an Outbound Credential, the whole Pack becomes a "
    "proposal for a person, and the answer has its link. Returns the diff.",
    {"pack": text(f"YAML or JSON, with at most {MAX_AGENT_ENTRIES} entries.", MAX_PACK_CHARACTERS)},
    _OPTIONS,
    read_only=False,
)
def apply_pack(session: Session, pack: str, dry_run: bool = False, note: str = "") -> Fields:
    if REDACTED in pack:
        raise Refused("redacted", f"{REDACTED} stands for text that you were not shown. Leave that key out.")
    if session.catalogue.agent_scanner.finds(exact_json.encode([pack, note])):
        raise Refused(
            "secret",
            "This holds what looks like a secret. A person stores secrets, as Outbound Credentials.",
        )
    return _apply(session, pack, dry_run, note)


@tool(
    "Drafts an HTTP Connection, Collectors and Deliveries from an OpenAPI 3.0 or 3.1 description, under the "
    "rules of apply_pack. Returns the diff, and each operation that was left out with the reason. A person "
    f"adds the credential. Pick operations or tags if there are more than about {MAX_AGENT_ENTRIES - 10}.",
    {
        "application": APPLICATION,
        "interface": text("The code of the Interface to fill, new or existing.", 64),
        "document": text("The description itself, as JSON or YAML. No URL is fetched.", openapi.MAX_BYTES),
    },
    {
        "operations": texts('Each an operationId, or such as "GET /orders". With no tags either: all.'),
        "tags": texts("Every operation with one of these tags."),
        "url": text("The API's address, in place of the description's first server.", 1000),
        "connection": text("The Connection's code. By default the Interface's, in lower case.", 64),
        **_OPTIONS,
    },
    read_only=False,
)
def import_openapi(
    session: Session,
    application: str,
    interface: str,
    document: str,
    operations: tuple[str, ...] = (),
    tags: tuple[str, ...] = (),
    dry_run: bool = False,
    note: str = "",
    **place: str,
) -> Fields:
    description = openapi.Description(document)
    try:
        picked = description.pick(set(operations), set(tags))
    except ValueError as error:
        raise Refused("invalid_arguments", str(error)) from None
    draft = openapi.draft(session.actor, description, application, interface, operations=picked, **place)
    if not draft.drafted:
        reasons = (Problem(f"{name}: {reason}") for name, reason in draft.left_out.items())
        raise PackError(Problem("No operation could be drafted."), *reasons)
    return _apply(session, draft.pack, dry_run, note) | {"left_out": draft.left_out, "notes": draft.notes}


def _apply(session: Session, pack: str | dict[str, Any], dry_run: bool, note: str) -> Fields:
    result, proposal = apply_or_propose(session.user, pack, dry_run=dry_run, note=note)
    if proposal:
        outcome = "would_propose" if dry_run else "proposed"
    else:
        outcome = "unchanged" if not result.changes else "would_apply" if dry_run else "applied"
    fields: Fields = {"outcome": outcome, "next": _NEXT[outcome], "summary": result.summary}
    if proposal:
        reasons = proposal.review["changes"]
        fields["needs_a_person_because"] = [
            f"{each['name']}: {each['why']}" for each in reasons if each["why"]
        ]
        fields["tools_it_switches_off"] = result.tools_switched_off
    if outcome == "proposed":
        fields["proposal_url"] = session.link(proposal)
    if outcome == "applied":
        rows = (change.row for change in result.changes)
        fields["admin_urls"] = {f"{row._meta.verbose_name} {row}": session.link(row) for row in rows}
    return fields | {"diff": result.diff}
