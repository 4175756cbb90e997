from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from integrations.access import scope
from integrations.admin.base.looking_back import ListFilters
from integrations.backlog import UNSETTLED_UNKNOWN
from integrations.message_search import holding
from integrations.models import Application, Definition, Origin, Status
from integrations.models.message import AWAITING_APPROVAL, FAILED, PENDING

VIEW = "integrations.view_message"

# Each: its label, its statuses, and what else holds.
GROUPS: dict[str, tuple[Any, tuple[str, ...], Q]] = {
    "pending": (_("Still pending"), PENDING, Q()),
    "failed": (_("Failed"), FAILED, Q()),
    "outcome_unknown": (_("Outcome unknown"), (Status.ERROR,), UNSETTLED_UNKNOWN),
    "held": (_("Holding up others"), FAILED, Q(line__isnull=False)),
    "awaiting_approval": (_("Awaiting approval"), (Status.QUEUED,), Q(reason=AWAITING_APPROVAL)),
}


class MessageFilters(ListFilters):
    time_field = "created_at"

    status = forms.ChoiceField(
        label=_("Status"),
        required=False,
        choices=[
            ("", _("All")),
            (_("Groups"), [(name, group[0]) for name, group in GROUPS.items()]),
            (_("Statuses"), Status.choices),
        ],
    )
    application = forms.ChoiceField(label=_("Application"), required=False)
    definition = forms.IntegerField(
        label=_("Definition"), required=False, min_value=0, max_value=2**62, widget=forms.Select
    )
    origin = forms.ChoiceField(label=_("Origin"), required=False, choices=[("", _("All")), *Origin.choices])
    parent = forms.SlugField(required=False, widget=forms.HiddenInput)
    replies = forms.BooleanField(label=_("Also search the replies"), required=False)

    def __init__(self, data: Any, user: User) -> None:
        super().__init__(data)
        self.sees_all = scope.interfaces_for(user, VIEW) is scope.EVERYTHING
        self.definitions = scope.visible(Definition.objects.all(), user, VIEW)
        codes = scope.visible(Application.objects.all(), user, VIEW).values_list("code", flat=True)
        fields: Any = self.fields
        fields["q"].widget.attrs["placeholder"] = _("Id, order number, any value")
        fields["application"].choices = [("", _("All")), *((code, code) for code in codes)]
        fields["definition"].widget.choices = [("", _("All")), *self._definition_choices()]

    def _definition_choices(self, most: int = 200) -> list[tuple[int, str]]:
        """With more than a menu can hold, the Application is chosen first."""
        self.is_valid()
        offered = self.definitions
        if application := self.cleaned_data.get("application"):
            offered = offered.filter(application__code=application)
        rows = list(
            offered.values_list("pk", "application__code", "code")[: None if application else most + 1]
        )
        chosen = self.definitions.filter(pk=self.cleaned_data.get("definition") or 0)
        if not application and len(rows) > most:
            rows = list(chosen.values_list("pk", "application__code", "code"))
            self.fields["definition"].widget.attrs["title"] = _("Choose an Application first.")
        elif application and not chosen.filter(application__code=application).exists():
            self.cleaned_data["definition"] = None  # left over from the Application chosen before
        return [(pk, code if application else f"{owner}/{code}") for pk, owner, code in rows]

    def condition(self) -> Q:
        chosen, definitions = self.cleaned_data, self.definitions
        status, condition = chosen["status"], Q()
        if chosen["application"]:
            definitions = definitions.filter(application__code=chosen["application"])
        if chosen["definition"] is not None:
            definitions = definitions.filter(pk=chosen["definition"])
        if status or definitions is not self.definitions or not self.sees_all:
            # With both named, the (status, definition, id) index answers without reading a row.
            _label, statuses, condition = GROUPS.get(status, ("", [status] if status else Status.values, Q()))
            condition &= Q(status__in=statuses, definition__in=definitions.order_by().values("pk"))
        if chosen["origin"]:
            condition &= Q(origin=chosen["origin"])
        if chosen["parent"]:
            condition &= Q(parent_uid=chosen["parent"])
        return condition & holding(chosen["q"], in_replies=chosen["replies"]) if chosen["q"] else condition
