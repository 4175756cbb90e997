from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from audit.log import record
from integrations import exact_json
from integrations.admin.base import ScopedAdmin, action, actor_of, viewable
from integrations.models import Message, WorkflowInstance
from integrations.workflows.drawing import draw

STEPS_SHOWN = 50


@admin.register(WorkflowInstance)
class WorkflowInstanceAdmin(ScopedAdmin):
    empty_icon = "pending_actions"
    empty_state = _("An instance appears when a Workflow's first tool is called.")
    list_display = ["uid", "workflow", "state", "created_at", "moved_at"]
    list_filter = ["workflow"]
    list_select_related = ["workflow__application"]
    search_fields = ["=uid", "state"]
    ordering = ["-moved_at"]
    fields = ["uid"]
    change_form_template = "hub/workflows/instance.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).defer("items", "workflow__bpmn")

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], **kwargs: Any
    ) -> HttpResponse:
        instance = kwargs["obj"]
        task = instance.workflow.model.tasks[instance.task]
        steps = Paginator(instance.steps.order_by("-pk"), STEPS_SHOWN).get_page(request.GET.get("p"))
        kept = viewable(request, Message.objects.filter(uid__in=[step.message_uid for step in steps]))
        context |= {
            "drawing": draw(instance.workflow.bpmn),
            "marked": {task.id},
            "task": task,
            "items": _shown(instance.items),
            "page": steps,
            "steps": [(step, _shown(step.changed_items)) for step in steps],
            "kept_messages": set(kept.values_list("uid", flat=True)),
        }
        return super().render_change_form(request, context, **kwargs)

    @action(
        _("Delete"),
        permission="integrations.delete_workflowinstance",
        icon="delete",
        confirm=_("The instance, its items and its history are deleted for good."),
        danger=True,
        bulk=True,
    )
    def discard(self, request: HttpRequest, instance: WorkflowInstance) -> HttpResponse:
        with transaction.atomic():
            record(actor_of(request), "deleted", instance)
            instance.delete()
        return redirect(self.url("changelist"))


def _shown(items: dict[str, Any]) -> list[tuple[str, str]]:
    return [
        (name, value if isinstance(value, str) else exact_json.dumps(value)) for name, value in items.items()
    ]
