from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from django.db import transaction
from django.utils.translation import gettext as _

from audit.log import HUB, Actor, record
from integrations import editing, exact_json
from integrations.access import agents
from integrations.language import english
from integrations.models import Connection, Installation, OutboundCredential
from integrations.packs.entries import Entry, entries_of
from integrations.packs.errors import PackError, Problem
from integrations.packs.result import Result
from integrations.packs.saving import Saver
from integrations.packs.tools import ToolGuard
from integrations.packs.yaml_reading import read_yaml, with_lines

MAX_BYTES = exact_json.MAX_BYTES
MAX_AGENT_ENTRIES = 200  # on SQLite every call waits while an import holds the write lock


def import_pack(
    actor: Actor,
    pack: str | bytes | dict[str, Any],
    *,
    dry_run: bool = False,
    switch_off_tools: bool = False,
    partial: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Result:
    """Applies all of a Pack, given as YAML or as plain data, or raises PackError and applies none.

    A key that an entry leaves out goes back to its default; with `partial` it stays as it is stored.
    A dry run does not refuse over exposed tools: it lists them in `tools_switched_off`.
    An agent's Pack that changes anything in use raises NeedsReview: see proposals.py.
    """
    data = _from_data(pack) if isinstance(pack, dict) else _from_text(pack)
    if actor.via in editing.PERSON_DOORS:  # a person chose the file, but did not write each line of it
        actor = Actor(actor.user, "pack")
    # Without leave to switch tools off, it is done only to learn their names, and never committed.
    guard = ToolGuard(actor if switch_off_tools else HUB)
    result = Result(dry_run)
    problems: list[Problem] = []
    try:
        entries = entries_of(data, problems)
        if actor.via in agents.DOORS and len(entries) > MAX_AGENT_ENTRIES:
            advice = _("An agent sends at most %d entries at once. Send them in parts.")
            raise PackError(Problem(advice % MAX_AGENT_ENTRIES))
        with transaction.atomic():
            Installation.objects.select_for_update().first()  # other configuration changes wait
            problems += Saver(actor, guard, result, partial).save_all(entries, progress)
            if problems:
                raise PackError(*problems)
            if actor.via == agents.AGENT and guard.switched_off:
                raise agents.NeedsReview(_("It would change something that is exposed to agents."))
            result.tools_switched_off, result.rows_switched_off = guard.names(actor), guard.switched_off
            result.secrets_to_set = _secrets_to_set(entries)
            if dry_run:
                transaction.set_rollback(True)
            elif result.changes and (switch_off_tools or not guard.switched_off):
                with english():
                    record(actor, "pack_imported", detail=result.summary)
            elif guard.switched_off:
                raise ToolsWouldChange(result.tools_switched_off)
    except ToolsWouldChange:
        raise
    except PackError as error:
        if isinstance(pack, dict):
            raise
        raise PackError(*with_lines(pack, error.problems)) from None
    return result


class ToolsWouldChange(PackError):
    def __init__(self, tools: list[str]) -> None:
        self.tools = tools
        message = _("This would change what these exposed tools do or accept: %s.") % ", ".join(tools)
        super().__init__(Problem(message))


def _from_text(text: str | bytes) -> Any:
    if len(text) > MAX_BYTES:
        raise PackError(Problem(_("A Pack is at most %d MB. Split it by Application.") % (MAX_BYTES >> 20)))
    return read_yaml(text)


def _from_data(data: dict[str, Any]) -> Any:
    try:
        return exact_json.loads(exact_json.encode(data))
    except (TypeError, ValueError, RecursionError) as error:
        raise PackError(Problem(_("A Pack holds plain data only: %s.") % error)) from None


def _secrets_to_set(entries: list[Entry]) -> dict[str, list[str]]:
    """Each Outbound Credential that has no secret, or not for a host that the Pack would send it to."""
    urls: dict[OutboundCredential, list[str]] = {}
    for row in (entry.row for entry in entries):
        if isinstance(row, OutboundCredential):
            urls.setdefault(row, [])
        elif isinstance(row, Connection):
            for credential in filter(None, (row.credential, row.certificate)):
                urls.setdefault(credential, []).extend(
                    row.connector.addresses(row.url, row.parsed_settings())
                )
    return {
        credential.name: sorted({urlsplit(url).netloc for url in (*used, credential.token_url)} - {""})
        for credential, used in urls.items()
        if credential.why_unusable(used)
    }
