from functools import cached_property
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.template.loader import select_template
from django.utils.translation import gettext_lazy as _

from integrations import editing, exact_json
from integrations.access import scope
from integrations.admin import transformers
from integrations.admin.base import ConfigForm, user_of
from integrations.admin.structure import StructuredField, node_for
from integrations.admin.structure.nodes import Group, Rows, Value
from integrations.admin.structure.parameters import PARAMETERS
from integrations.connectors.base import Options
from integrations.models import Definition, Delivery

TOOL_FIELDS = ("tool_name", "tool_description", "tool_limit_per_minute")

_CONTRACT_KINDS = [
    ("parameters", _("Parameters")),
    ("schema", _("A JSON Schema")),
    ("body", _("The finished body, sent unchanged")),
]
_RULE = Group(
    children={
        "when": Value(label=_("When"), required=True, help=_("Such as response.body.accepted == false")),
        "message": Value(label=_("Message"), help=_("Such as response.body.reason")),
    }
)


class SchemaField(forms.CharField):
    widget = forms.Textarea({"rows": 12, "spellcheck": "false"})

    def prepare_value(self, value: Any) -> Any:
        return exact_json.pretty(value) if isinstance(value, dict) else value


class DefinitionForm(ConfigForm):
    contract_kind = forms.ChoiceField(label=_("The input is"), choices=_CONTRACT_KINDS)
    parameters = StructuredField(PARAMETERS, label=_("parameters"))
    input_schema = SchemaField(label=_("JSON Schema"), required=False)
    operation = StructuredField(node_for(Options), label=_("operation"))
    business_errors = StructuredField(
        Rows(make_row=lambda: _RULE, add_label=_("Add rule")), label=_("Business Error rules")
    )
    forward_to = StructuredField(
        Rows(make_row=lambda: Value(suggestions="deliveries"), add_label=_("Add destination")),
        label=_("forward to"),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        definition = self.instance
        self.initial["contract_kind"] = _contract_kind(definition)
        self.offer_the_only_choice("interface")
        self.offer_the_only_choice("connection")
        self.chosen_interface, self.chosen_connection = self.picked("interface"), self.picked("connection")
        if operation := self._operation_class():
            self.fields["operation"].widget.node = node_for(operation)
        if definition.is_delivery:
            del self.fields["forward_to"]
            for name, field in transformers.fields_for(definition, self.request).items():
                field.disabled, self.fields[name] = self.fields[name].disabled, field
        else:
            self.fields["contract_kind"].choices = _CONTRACT_KINDS[:2]  # type: ignore[attr-defined]
            self.initial["forward_to"] = [str(each) for each in definition.destinations()]
        if not self.request.user.has_perm(editing.SWITCH_TOOLS):
            self.fields["exposed"].disabled = True
            self.fields["exposed"].help_text = _("Your Role cannot enable or disable tools.")
        self.fields["tool_description"].widget.attrs["rows"] = 4
        unset = [("unknown", _("By the operation")), ("true", _("Yes")), ("false", _("No"))]
        self.fields["idempotent"].widget.choices = unset

    def choices(self, name: str, rows: QuerySet[Any]) -> QuerySet[Any]:
        """Where this user may put a Definition, whether or not they can open those screens."""
        permission = editing.permission_for("change" if self.instance.pk else "add", self.instance)
        rows = scope.visible(rows, user_of(self.request), permission).select_related("application")
        return rows.filter(application=self.instance.application_id) if self.instance.pk else rows

    def _operation_class(self) -> Any:
        return (
            self.chosen_connection
            and Definition(type=self.instance.type, connection=self.chosen_connection).operation_class
        )

    @property
    def kind_fits(self) -> bool:
        return bool(self._operation_class())

    @property
    def helper_panel(self) -> Any:
        """A kind's own aid to filling in its operation, such as a browser of OPC UA nodes."""
        return select_template(
            [f"hub/kinds/{self.chosen_connection.kind}.html", "hub/definition/no_panel.html"]
        )

    @cached_property
    def deliveries(self) -> dict[str, int]:
        """What it may forward to, by name."""
        allowed = scope.visible(Delivery.objects.all(), user_of(self.request), "integrations.change_delivery")
        rows = Delivery.objects.filter(Q(pk__in=allowed.values("pk")) | Q(pk__in=self.instance.forward_to))
        return {
            f"{owner}/{code}": pk for owner, code, pk in rows.values_list("application__code", "code", "pk")
        }

    def clean_forward_to(self) -> list[int]:
        names = [name.strip() for name in self.cleaned_data["forward_to"]]
        for number, name in enumerate(names):
            if name not in self.deliveries:
                text = _("Give a Delivery that you may change, as APPLICATION/CODE.")
                raise ValidationError("%(text)s", params={"text": text, "path": (number,)})
        return [self.deliveries[name] for name in names]

    def clean_input_schema(self) -> Any:
        if self.cleaned_data.get("contract_kind") != "schema":
            return None
        try:
            schema = exact_json.loads(self.cleaned_data["input_schema"])
        except exact_json.InvalidJson as error:
            raise ValidationError(_("This is not JSON: %s.") % error) from None
        if schema is None:  # which the model would take for "no schema"
            raise ValidationError(_("A JSON Schema must be an object."))
        return schema

    def clean_parameters(self) -> Any:
        parameters, definition = self.cleaned_data["parameters"], self.instance
        stays_unset = not parameters and not definition.is_delivery and definition.parameters is None
        return None if self.cleaned_data.get("contract_kind") != "parameters" or stays_unset else parameters

    def clean(self) -> None:
        super().clean()
        cleaned, definition = self.cleaned_data, self.instance
        # Django would keep the stored value of a field that has become empty and is absent from the data.
        for name in {"parameters", "input_schema"} & cleaned.keys():
            setattr(definition, name, cleaned[name])
        definition.equipment_write_confirmed = self.data.get("equipment_write_confirmed") == "yes"
        for name in TOOL_FIELDS if cleaned.get("exposed") else ():
            if name in cleaned and not cleaned[name]:  # on screen, nothing is filled in unseen
                self.add_error(name, _("An exposed tool needs this."))

    def place_error(self, name: str, problem: ValidationError) -> None:
        if not (problem.code == "required" and name in self.errors):
            super().place_error(name, problem)


def _contract_kind(definition: Definition) -> str:
    if definition.input_schema is not None:
        return "schema"
    return (
        "body" if definition.pk and definition.is_delivery and definition.parameters is None else "parameters"
    )
