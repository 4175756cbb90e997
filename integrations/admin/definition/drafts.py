"""What the Definition form asks the server while it is being filled in. None of it saves or sends."""

from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from integrations import exact_json
from integrations.admin.connection_check import check_response, problems_response
from integrations.admin.definition.example import example_of
from integrations.admin.definition.facts import credentials_reaching, facts_of
from integrations.admin.definition.form import TOOL_FIELDS
from integrations.connectors.failures import Failure
from integrations.contracts import InvalidArguments
from integrations.contracts.drafting import parameters_from_sample
from integrations.pipeline.preparation import preview


class DefinitionDrafts:
    def draft_facts(self, request: HttpRequest, form: Any) -> HttpResponse:
        form.is_valid()
        facts = facts_of(request, form)
        if facts.get("application") and request.POST.get("usage_for") != str(form.chosen_interface.pk):
            context = {
                "facts": facts,
                "credentials": credentials_reaching(request, form.instance, form.chosen_interface),
            }
            facts["usage"] = render_to_string("hub/definition/usage.html", context | {"form": form}, request)
        return JsonResponse(facts)

    def draft_operation(self, request: HttpRequest, form: Any) -> HttpResponse:
        """The fields for another Connection. What was typed stays if the kind is the same."""
        same_kind = form.chosen_connection and form.chosen_connection.kind == request.POST.get(
            "operation_kind"
        )
        initial = {
            "connection": form["connection"].value(),
            "operation": form["operation"].value() if same_kind else {},
        }
        fresh = type(form)(instance=form.instance, initial=initial)
        return render(request, "hub/definition/operation.html", {"form": fresh})

    def draft_sample(self, request: HttpRequest, form: Any) -> HttpResponse:
        """Adds the sample's parameters to those already there."""
        try:
            drafted = parameters_from_sample(request.POST.get("sample", ""))
        except ValueError as error:
            return JsonResponse({"problem": _("The sample must be a JSON object or XML: %s.") % error})
        present = form["parameters"].value()
        aliases = {parameter.get("alias") for parameter in present}
        parameters = present + [each for each in drafted if each["alias"] not in aliases]
        fresh = type(form)(instance=form.instance, initial={"parameters": parameters})
        return JsonResponse({"parameters": str(fresh["parameters"])})

    def draft_check(self, request: HttpRequest, form: Any) -> HttpResponse:
        if form.chosen_connection is None:
            return problems_response(request, [_("Choose a Connection first.")])
        return check_response(request, form.chosen_connection)

    def draft_preview(self, request: HttpRequest, form: Any) -> HttpResponse:
        form.is_valid()
        for name in ("exposed", *TOOL_FIELDS):  # an unfinished tool does not change the request
            form.errors.pop(name, None)
        if form.errors:
            return problems_response(request, form.problems())
        definition = form.instance
        if definition.traits.fired_by_source:
            return problems_response(request, [_("Its source fires this Collector, so it sends no request.")])
        arguments = request.POST.get("preview_arguments") or exact_json.pretty(
            example_of(definition.contract)
        )
        context: dict[str, Any] = {"arguments": arguments, "credential": definition.connection.credential}
        try:
            context["parts"] = _readable(preview(definition, exact_json.loads(arguments)))
        except exact_json.InvalidJson as error:
            context["problems"] = [_("This is not JSON: %s.") % error]
        except InvalidArguments as invalid:
            context["problems"] = invalid.problems
        except Failure as failure:
            context["problems"] = [failure.detail]
        return render(request, "hub/definition/preview.html", context)


def _readable(request: dict[str, Any]) -> list[tuple[str, str]]:
    return [
        (key, value if isinstance(value, str) else exact_json.pretty(value))
        for key, value in request.items()
        if value not in (None, "", {}, [])
    ]
