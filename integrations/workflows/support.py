"""What the hub does not do. If that could change the way an instance takes, the model is refused."""

from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext_lazy as _

from integrations.workflows.graph import Model

REFUSED: dict[str, Any] = {
    "gateway": _("Parallel, inclusive and complex gateways are not supported"),
    "subprocess": _("Subprocesses and call activities are not supported"),
    "rule": _("Business rules are not supported; use a conditional gateway"),
    "model": _("Switching to another model is not supported"),
    "number": _("An id must be a whole number from 1 to 999999999"),
    "same_id": _("Several elements have the same id"),
    "same_task": _("Several tasks have the same imixs:processid"),
    "same_event": _("Several events of one task have the same imixs:activityid"),
    "loose_flow": _("A flow does not join two elements of the model"),
    "ambiguous": _("Several flows lead on, and no condition chooses among them"),
    "misplaced": _("A condition belongs on a flow that leaves a gateway"),
    "condition": _("A condition cannot be run"),
    "unset": _("A condition reads an item that only unsupported markup sets"),
    "link": _("A link needs exactly one catching link event of the same name"),
    "unclosed": _("A tag is never closed"),
    "item": _("A result item does not fit its type"),
}
NOT_RUN: dict[str, Any] = {
    "access": _("Owners and access lists are not enforced; whoever may call a tool may fire its event"),
    "mail": _("No mail is sent"),
    "timer": _("Timers and boundary events never fire by themselves"),
    "signal": _("Signal adapters, messages and other event triggers are not run"),
    "plugin": _("Java plug-ins are not run"),
    "report": _("Reports are not made"),
    "version": _("No versions of an instance are made"),
    "text": _("Summaries, history texts and forms are not filled in"),
    "script": _("The scripts of tasks are not run"),
    "markup": _("This markup is not run"),
    "second_tag": _("An event is one tool and one resource, so only the first tag of each kind is used"),
    "plain": _("These have no Imixs id, so an instance passes straight through them"),
    "no_event": _("A flow from task to task has no event, so it is never taken"),
    "early_condition": _("Conditions between a task and its events are not checked"),
    "dead_end": _("A call that gets here is refused, because no task follows"),
    "unreachable": _("These events belong to no task, so they cannot be fired"),
}

_BY_ITEM = {
    "rule": ("txtbusinessrule", "rule.definition"),
    "mail": ("txtmailsubject", "rtfmailbody", "mail.subject", "mail.body"),
    "report": ("txtreportname", "report.name"),
    "text": (
        *("txtworkflowsummary", "txtworkflowabstract", "rtfresultlog", "txteditorid", "form.definition"),
        *("workflow.summary", "workflow.abstract", "history.message", "application.editor"),
    ),
    "access": ("keyupdateacl", "acl.update", "$readaccess", "keyrestrictedvisibility"),
    "timer": ("keyscheduledactivity", "timer.active"),
    "version": ("keyversion", "version.mode"),
}
_SHOWN = 12


def features_in(items: dict[str, list[str]]) -> Iterator[str]:
    for feature, names in _BY_ITEM.items():
        if any(items[name][0].lower() not in ("0", "false") for name in names if name in items):
            yield feature


def sentences(places: dict[str, list[str]], texts: dict[str, Any], shown: int | None = None) -> list[str]:
    return [f"{text}: {_listed(places[key], shown)}." for key, text in texts.items() if key in places]


def not_run(model: Model) -> list[str]:
    return sentences(model.not_run, NOT_RUN)


def refusals(places: dict[str, list[str]]) -> list[str]:
    return sentences(places, REFUSED, _SHOWN)


def _listed(places: list[str], shown: int | None) -> str:
    distinct = list(dict.fromkeys(places))
    return ", ".join(distinct[:shown]) + (", …" if shown and len(distinct) > shown else "")
