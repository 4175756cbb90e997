from collections.abc import Iterator
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern
from django.utils.translation import gettext_lazy as _

from integrations.access import scope
from integrations.admin.base import Section, SectionedAdmin, action, actor_of, user_of, viewable
from integrations.admin.import_bpmn import ImportBpmn
from integrations.models import Delivery, Workflow, WorkflowInstance
from integrations.packs import import_pack
from integrations.workflows import drafting, support
from integrations.workflows.drawing import draw
from integrations.workflows.graph import reach

MAKE_TOOL = "integrations.add_delivery"


@admin.register(Workflow)
class WorkflowAdmin(SectionedAdmin):
    empty_icon = "schema"
    empty_state = _("Upload an Imixs BPMN model to offer its events as tools.")
    list_display = ["code", "version", "interface", "description", "changed_at"]
    list_filter = ["application"]
    list_select_related = ["interface__application"]
    search_fields = ["code", "version", "description"]
    sections = [Section(_("Workflow"), ("description",))]
    change_form_template = "hub/workflows/workflow.html"

    def get_urls(self) -> list[URLPattern]:
        return [self.route("<str:object_id>/download/", self.download, "download"), *super().get_urls()]

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> Any:
        return ImportBpmn.as_view(extra_context={"opts": self.opts})(request)

    def download(self, request: HttpRequest, object_id: str) -> HttpResponse:
        workflow = self.row_or_404(request, object_id)
        headers = {"Content-Disposition": f'attachment; filename="{workflow.code}.bpmn"'}
        return HttpResponse(workflow.bpmn, content_type="application/xml; charset=utf-8", headers=headers)

    def buttons(self, request: HttpRequest, row: Any) -> list[Any]:
        return []  # "Make it a tool" is beside each event

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], **kwargs: Any
    ) -> HttpResponse:
        workflow = kwargs["obj"]
        instances = viewable(request, WorkflowInstance.objects.filter(workflow=workflow))
        waiting = dict(instances.order_by().values_list("task").annotate(Count("pk")))
        events = list(_events(request, workflow))
        context |= {
            "drawing": draw(workflow.bpmn),
            "marked": {each["event"].id for each in events if each["delivery"]},
            "not_run": support.not_run(workflow.model),
            "events": events,
            "states": [
                (task, waiting[number]) for number, task in workflow.model.tasks.items() if number in waiting
            ],
            "may_make_tool": scope.controls(user_of(request), MAKE_TOOL, workflow),
            "show_save_and_add_another": False,
        }
        return super().render_change_form(request, context, **kwargs)

    @action(_("Make it a tool"), permission=MAKE_TOOL)
    def make_tool(self, request: HttpRequest, workflow: Workflow) -> HttpResponse:
        actions = {f"{task.number}.{event.number}": (task, event) for task, event in workflow.model.actions()}
        if not (chosen := actions.get(request.POST.get("event", ""))):
            raise ValidationError(_("The model has no such event."))
        code, pack = drafting.draft_tool(workflow, *chosen)
        import_pack(actor_of(request), pack, partial=True)
        messages.success(request, _("The Delivery is drafted. Check its description, then expose it."))
        delivery = Delivery.objects.get(application=workflow.application_id, code=code)
        return redirect("admin:integrations_delivery_change", delivery.pk)


def _events(request: HttpRequest, workflow: Workflow) -> Iterator[dict[str, Any]]:
    deliveries = workflow.deliveries_by_event()
    seen = set(
        viewable(request, Delivery.objects.filter(interface=workflow.interface_id)).values_list(
            "pk", flat=True
        )
    )
    for task, event in workflow.model.actions():
        delivery = deliveries.get((task.number, event.number))
        yield {
            "task": task,
            "event": event,
            "targets": [node for node in reach([event], ("event", "passage")) if node.kind == "task"],
            "is_tool": bool(delivery),
            "delivery": delivery if delivery and delivery.pk in seen else None,
            "resource": event.resource and drafting.resource_uri(workflow.version, task, event),
        }
