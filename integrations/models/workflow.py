from typing import Any

from django.core.exceptions import ValidationError
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from integrations.models.application import ApplicationPart, Interface
from integrations.models.definition import Delivery
from integrations.models.fields import ExactJSONField, History, Problems
from integrations.workflows import document
from integrations.workflows.graph import Model, ModelError
from integrations.workflows.reading import MAX_VERSION_LENGTH, read_model

KIND = "workflow"  # of its Connection


class Workflow(ApplicationPart):
    """One version of a BPMN model. Another version is another row, with its own tools and instances."""

    interface = models.ForeignKey(Interface, models.PROTECT, verbose_name=_("Interface"))
    bpmn = models.TextField(_("BPMN"))
    version = models.CharField(_("version"), max_length=MAX_VERSION_LENGTH, editable=False, blank=True)
    changed_at = models.DateTimeField(_("changed"), auto_now=True)
    history = History(excluded_fields=["changed_at"])

    class Meta(ApplicationPart.Meta):
        verbose_name = _("Workflow")
        verbose_name_plural = _("Workflows")
        constraints = [
            *ApplicationPart.Meta.constraints,
            models.UniqueConstraint(fields=["application", "version"], name="workflow_version_unique"),
        ]

    @property
    def model(self) -> Model:
        return read_model(self.bpmn)

    def deliveries(self) -> list[Delivery]:
        """Those that fire its events."""
        rows = Delivery.objects.filter(interface=self.interface_id, connection__kind=KIND)
        return [row for row in rows.select_related("application") if row.operation["model"] == self.version]

    def deliveries_by_event(self) -> dict[tuple[int, int], Delivery]:
        """Of several for one task and event, an exposed one is preferred."""
        rows = sorted(self.deliveries(), key=lambda row: row.exposed)
        return {(row.operation["task"], row.operation["event"]): row for row in rows}

    def clean(self) -> None:
        super().clean()
        problems = Problems()
        try:
            if self.bpmn:
                self.bpmn = document.stored_form(self.bpmn)
                self.version = self.model.version
                self._check_place(problems)
        except ModelError as error:
            for problem in error.problems:
                problems.add("bpmn", problem)
        problems.raise_any()

    def _check_place(self, problems: Problems) -> None:
        siblings = Workflow.objects.filter(application=self.application_id)
        if rival := siblings.filter(version=self.version).exclude(pk=self.pk).first():
            problems.add("bpmn", _("The Workflow %s already holds this version.") % rival.code)
        if not (stored := siblings.filter(pk=self.pk).first()):
            return
        if stored.interface_id != self.interface_id:
            problems.add("code", _("It is in the Interface %s, and cannot move.") % stored.interface.code)
        elif stored.version != self.version:
            advice = _("This code holds version %s. Another version needs a code of its own.")
            problems.add("code", advice % stored.version)
        elif stranded := self._stranded(stored.model):
            advice = _("Instances wait in %s, and this would strand them. Give it a new version.")
            problems.add("bpmn", advice % ", ".join(stranded))

    def _stranded(self, before: Model) -> list[str]:
        tasks = self.model.tasks
        occupied = self.instances.order_by("task").values_list("task", flat=True).distinct()
        return [
            str(before.tasks[number])
            for number in occupied
            if number not in tasks or (before.tasks[number].events and not tasks[number].events)
        ]

    def delete(self, *args: Any, **kwargs: Any) -> Any:
        if codes := [each.code for each in self.deliveries() if each.active]:
            raise ValidationError(
                _("First delete these Deliveries or make them inactive: %s.") % ", ".join(codes)
            )
        return super().delete(*args, **kwargs)


class WorkflowInstance(models.Model):
    uid = models.CharField(_("id"), max_length=36, unique=True)
    workflow = models.ForeignKey(
        Workflow, models.PROTECT, related_name="instances", verbose_name=_("Workflow")
    )
    task = models.PositiveIntegerField(_("task"))
    state = models.TextField(_("state"))  # the task's name when it got there
    items = ExactJSONField(_("workitem"), default=dict)
    moves = models.PositiveIntegerField(default=1)  # a move commits only on the number that it read
    created_at = models.DateTimeField(_("created"), default=timezone.now)
    moved_at = models.DateTimeField(_("last moved"), default=timezone.now, db_index=True)

    class Meta:
        verbose_name = _("Workflow instance")
        verbose_name_plural = _("Workflow instances")
        default_permissions = ("view", "delete")
        indexes = [models.Index(fields=["workflow", "task"])]

    def __str__(self) -> str:
        return self.uid


class WorkflowStep(models.Model):
    """One call that moved an instance. It keeps names as they were, and outlives its message."""

    instance = models.ForeignKey(WorkflowInstance, models.CASCADE, related_name="steps")
    message_uid = models.CharField(max_length=64, unique=True)
    at = models.DateTimeField(default=timezone.now)
    caller = models.TextField()
    source = models.TextField()
    events = ExactJSONField()  # the one fired, then its follow-ups
    target = models.TextField()
    changed_items = ExactJSONField()
    reply = ExactJSONField()  # what a repeat of the message is told

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.source} to {self.target}"
