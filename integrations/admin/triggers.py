from datetime import datetime
from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.db.models import CharField, OuterRef, QuerySet, Subquery, Value
from django.db.models.functions import Cast, Concat
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from audit.log import record
from integrations import editing, exact_json
from integrations.access import scope
from integrations.admin.base import ConfigForm, Section, SectionedAdmin, action, actor_of, user_of
from integrations.models import Definition, Message, Status, Trigger
from integrations.models.message import FAILED
from integrations.models.trigger import time_zones
from integrations.pipeline import runtime
from integrations.pipeline.refusals import Refused
from integrations.triggers import firing

_SKIPPED = {
    "missed": _("Missed while the hub was down"),
    firing.OVERLAP: _("Skipped: an earlier run was not settled"),
    "refused": _("Refused"),
}


class ArgumentsField(forms.CharField):
    widget = forms.Textarea({"rows": 4, "spellcheck": "false"})

    def prepare_value(self, value: Any) -> str:
        return value if isinstance(value, str) else exact_json.pretty(value or {})

    def to_python(self, value: Any) -> Any:
        try:
            return exact_json.loads((value or "").strip() or "{}")
        except exact_json.InvalidJson as error:
            raise ValidationError(_("This is not JSON: %s.") % error) from None


class TriggerForm(ConfigForm):
    time_zone = forms.ChoiceField(
        label=_("Time zone"), choices=lambda: [(each, each) for each in time_zones()]
    )
    arguments = ArgumentsField(
        label=_("Arguments"), required=False, help_text=_('A JSON object, such as {"line": "L1"}.')
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial.setdefault("time_zone", self.instance.time_zone)

    def choices(self, name: str, rows: QuerySet[Any]) -> QuerySet[Any]:
        user, fireable = user_of(self.request), rows.none()
        for kind in Definition.Type.values:
            fireable |= scope.visible(rows.filter(type=kind), user, f"integrations.change_{kind}")
        return fireable.select_related("application")

    def clean_arguments(self) -> Any:
        return self.cleaned_data["arguments"] or {}


@admin.register(Trigger)
class TriggerAdmin(SectionedAdmin):
    form = TriggerForm
    empty_icon = "schedule"
    empty_state = _("Add a Trigger to fire a Collector or a Delivery on a schedule.")
    list_display = ["code", "definition", "schedule", "active", "next_run", "last_result"]
    list_filter = ["application", "active"]
    list_select_related = ["definition__application", "clock"]
    search_fields = ["code", "definition__code", "application__code"]
    change_form_template = "hub/triggers/form.html"
    sections = [
        Section(_("Trigger"), ("code", "definition", "active", "arguments", "description")),
        Section(_("Schedule"), ("cron", "interval_seconds", "time_zone", "missed_runs", "allow_overlap")),
    ]

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], **kwargs: Any
    ) -> HttpResponse:
        if kwargs["change"]:
            stored = self.get_queryset(request).get(pk=kwargs["obj"].pk)  # a refused form has changed `obj`
            runs = [_local(stored, run) for run in islice(stored.schedule.after(timezone.now()), 5)]
            context |= {"stored": stored, "runs": runs, "last_result": self.last_result(stored)}
        return super().render_change_form(request, context, **kwargs)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        caller = Concat(Value("trigger:"), Cast(OuterRef("pk"), CharField()))
        last = Message.objects.filter(caller=caller, origin="trigger").order_by("-pk")[:1]
        columns = {f"last_{name}": Subquery(last.values(name)) for name in ("uid", "status", "created_at")}
        return super().get_queryset(request).annotate(**columns)

    @admin.display(description=_("schedule"))
    def schedule(self, trigger: Trigger) -> str:
        return trigger.cron or _("every %d s") % (trigger.interval_seconds or 0)

    @admin.display(description=_("next run"), ordering="clock__next_run_at")
    def next_run(self, trigger: Trigger) -> str:
        return _local(trigger, trigger.clock.next_run_at) if trigger.clock.next_run_at else "-"

    @admin.display(description=_("last result"))
    def last_result(self, trigger: Any) -> str:
        clock, context = trigger.clock, dict[str, Any]()
        if trigger.last_uid:
            tone = (
                "green"
                if trigger.last_status == "done"
                else "red"
                if trigger.last_status in FAILED
                else "blue"
            )
            context |= {"uid": trigger.last_uid, "status": Status(trigger.last_status).label, "tone": tone}
            context["at"] = _local(trigger, trigger.last_created_at)
        if clock.skipped_at and (not trigger.last_uid or clock.skipped_at > trigger.last_created_at):
            context |= {
                "skipped": _SKIPPED[clock.skipped_because],
                "skipped_at": _local(trigger, clock.skipped_at),
            }
            context["detail"] = clock.skipped_detail if clock.skipped_because == "refused" else ""
        return render_to_string("hub/triggers/last_result.html", context)

    @action(
        _("Run now"),
        permission="integrations.change_trigger",
        icon="play_arrow",
        confirm=_("This sends a real message, with the saved arguments."),
    )
    def run_now(self, request: HttpRequest, trigger: Trigger) -> None:
        actor = actor_of(request)
        editing.authorise_firing(actor, trigger.definition)
        record(actor, "trigger_run", trigger)
        try:
            receipt = runtime.call(lambda hub: firing.fire(hub, trigger))
        except Refused as refusal:
            raise ValidationError(refusal.message) from None
        level = messages.ERROR if receipt.row.status in FAILED else messages.SUCCESS
        messages.add_message(request, level, _("It ran: %s.") % Status(receipt.row.status).label)


def _local(trigger: Trigger, moment: datetime) -> str:
    zone = trigger.time_zone if trigger.time_zone in time_zones() else "UTC"
    return f"{moment.astimezone(ZoneInfo(zone)):%Y-%m-%d %H:%M:%S %Z}"
