"""An agent's Pack is applied if it only drafts. Otherwise all of it waits for a person."""

from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from audit.log import Actor, record
from integrations import editing
from integrations.access import agents
from integrations.models import Installation, Proposal
from integrations.packs.errors import PackError, Problem
from integrations.packs.importing import import_pack
from integrations.packs.result import Result
from integrations.packs.review import Review

DECIDE = "integrations.decide_proposal"
MAX_PENDING = 50  # for each user


def apply_or_propose(
    user: User, pack: str | dict[str, Any], *, dry_run: bool = False, note: str = ""
) -> tuple[Result, Proposal | None]:
    """Keys left out stay as they are. A dry run's Proposal is not stored. Raises PackError."""
    agent = Actor(user, agents.AGENT)
    try:
        return import_pack(agent, pack, partial=True, dry_run=dry_run), None
    except agents.NeedsReview:
        pass
    with transaction.atomic():
        Installation.objects.select_for_update().first()  # held past the dry run, while the review is read
        result = import_pack(Actor(user, agents.PROPOSAL), pack, partial=True, dry_run=True)
        review = Review(result)
        proposal = Proposal(
            subject=_subject(result),
            note=note,
            author=agent.name,
            pack=pack,
            review=review.shown(),
            fingerprint=review.fingerprint,
        )
        return result, proposal if dry_run else _store(agent, proposal, review.interfaces())


def _store(agent: Actor, proposal: Proposal, interfaces: set[int]) -> Proposal:
    pending = Proposal.objects.filter(author=proposal.author, status=Proposal.Status.PENDING)
    if same := pending.filter(fingerprint=proposal.fingerprint).first():
        return same
    if pending.count() >= MAX_PENDING:
        raise PackError(
            Problem(_("%d of your proposals are waiting. A person must decide some first.") % MAX_PENDING)
        )
    proposal.save()
    proposal.interfaces.set(interfaces)
    record(agent, "proposal_made", proposal)
    return proposal


def _subject(result: Result) -> str:
    names = [str(change.row) for change in result.changes]
    return ", ".join(names[:3]) + (f" +{len(names) - 3}" if len(names) > 3 else "")


def apply(person: Actor, proposal: Proposal) -> Result:
    """Just what was shown, under the person's own rights. Raises ValidationError or PermissionDenied."""
    with transaction.atomic():
        _lock_pending(person, proposal)
        with transaction.atomic():
            reviewer = Actor(person.user, agents.PROPOSAL)
            result = import_pack(reviewer, proposal.pack, partial=True, switch_off_tools=True)
            as_reviewed = Review(result).fingerprint == proposal.fingerprint
            transaction.set_rollback(not as_reviewed)
        _close(person, proposal, Proposal.Status.APPLIED if as_reviewed else Proposal.Status.OUTDATED)
    if not as_reviewed:
        raise ValidationError(
            _("Nothing was applied: the configuration has changed since this was proposed.")
        )
    return result


def reject(person: Actor, proposal: Proposal) -> None:
    with transaction.atomic():
        _lock_pending(person, proposal)
        _close(person, proposal, Proposal.Status.REJECTED)


def _lock_pending(person: Actor, proposal: Proposal) -> None:
    if person.via not in editing.PERSON_DOORS:
        raise ValidationError(_("Only a person decides a proposal."))
    editing.authorise(person, DECIDE, proposal)
    if not Proposal.objects.select_for_update().get(pk=proposal.pk).is_pending:
        raise ValidationError(_("Someone has decided it already."))


def _close(person: Actor, proposal: Proposal, status: str) -> None:
    proposal.status, proposal.decided_by, proposal.decided_at = status, person.name, timezone.now()
    proposal.save(update_fields=["status", "decided_by", "decided_at"])
    record(person, f"proposal_{status}", proposal, f"proposed for {proposal.author} via MCP")
