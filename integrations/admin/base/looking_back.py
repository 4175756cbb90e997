"""Lists a table of any size, newest first, without counting it or reading more than time allows."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from time import monotonic
from typing import Any

from django import forms
from django.db.models import Case, F, Max, Min, Q, QuerySet, When
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from integrations.admin.base.forms import style

PAGE_SIZE = 50
QUICK_SECONDS = 0.08
THOROUGH_SECONDS = 5.0  # once the user has asked to keep looking
FIRST_STEP, LONGEST_STEP = 2_000, 100_000  # in ids

PERIODS = {
    "1h": (_("Last hour"), timedelta(hours=1)),
    "24h": (_("Last 24 hours"), timedelta(days=1)),
    "7d": (_("Last 7 days"), timedelta(days=7)),
    "30d": (_("Last 30 days"), timedelta(days=30)),
}


@dataclass
class Found:
    ids: list[int]
    before: int | None = None  # where to go on from, unless nothing is left
    looked_back_to: datetime | None = None  # set if time ran out before the page was full


class ListFilters(forms.Form):
    """Subclasses name the time column, and add their own fields and conditions."""

    time_field: str

    q = forms.CharField(label=_("Search"), required=False, max_length=200, widget=forms.SearchInput)
    period = forms.ChoiceField(
        label=_("Time"),
        required=False,
        choices=[
            ("", _("Any time")),
            *((key, label) for key, (label, _length) in PERIODS.items()),
            ("range", _("From … to …")),
        ],
    )
    since = forms.DateTimeField(
        label=_("From"), required=False, widget=forms.TextInput({"type": "datetime-local"})
    )
    until = forms.DateTimeField(
        label=_("To"), required=False, widget=forms.TextInput({"type": "datetime-local"})
    )
    before = forms.IntegerField(required=False, min_value=0, max_value=2**62)
    thorough = forms.BooleanField(required=False)

    def __init__(self, data: Any) -> None:
        data = data.copy()
        if "period" not in data and (data.get("since") or data.get("until")):
            data["period"] = "range"
        super().__init__(data)
        style(self)

    @property
    def narrows(self) -> bool:
        return any(self.data.get(name) for name in self.fields)

    def condition(self) -> Q:
        raise NotImplementedError

    def find(
        self,
        table: QuerySet[Any],
        size: int = PAGE_SIZE,
        *,
        thorough: bool = False,
        before: int | None = None,
    ) -> Found:
        """Reads ever longer runs of ids, until the page is full, the table ends or the time is up."""
        if not self.is_valid():
            return Found([])
        seconds = THOROUGH_SECONDS if thorough or self.cleaned_data["thorough"] else QUICK_SECONDS
        stop_at, period = monotonic() + seconds, self._period()
        lowest, highest = _id_range(table, period)
        if before := before or self.cleaned_data["before"]:
            highest = min(highest, before - 1)
        found, top, step = Found([]), highest, FIRST_STEP
        # Ids follow the clock only nearly. As a CASE, the time cannot draw the query to the wrong index.
        inside = Q(Case(When(period, then=True), default=False)) if period else Q()
        matching = table.filter(self.condition(), inside).order_by("-pk").values_list("pk", flat=True)
        while top >= lowest and len(found.ids) <= size:
            if top < highest and monotonic() > stop_at:
                found.before = top + 1
                read = table.filter(pk__gt=top).order_by("pk")
                found.looked_back_to = read.values_list(self.time_field, flat=True).first()
                break
            began, bottom = monotonic(), max(lowest, top - step + 1)
            found.ids += matching.filter(pk__range=(bottom, top))[: size + 1 - len(found.ids)]
            top = bottom - 1
            if monotonic() - began < QUICK_SECONDS / 8:
                step = min(step * 4, LONGEST_STEP)
        if len(found.ids) > size:
            found.ids.pop()
            found.before = found.ids[-1]
        return found

    def _period(self) -> Q:
        chosen = self.cleaned_data["period"]
        if chosen in PERIODS:
            return Q((f"{self.time_field}__gte", timezone.now() - PERIODS[chosen][1]))
        bounds = {"gte": self.cleaned_data["since"], "lte": self.cleaned_data["until"]} if chosen else {}
        return Q(*((f"{self.time_field}__{side}", moment) for side, moment in bounds.items() if moment))


def _id_range(table: QuerySet[Any], period: Q) -> tuple[int, int]:
    if period:  # adding 0 makes SQLite read the time's index, rather than whole rows in the order of ids
        ends = table.filter(period).aggregate(lowest=Min(F("pk") + 0), highest=Max(F("pk") + 0))
        return ends["lowest"] or 1, ends["highest"] or 0
    ids = table.order_by("pk").values_list("pk", flat=True)
    return ids.first() or 1, ids.last() or 0
