"""The Transformer editor of a Delivery's form, and the page behind its Preview and Replay buttons."""

from dataclasses import dataclass, field
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, render
from django.template.loader import render_to_string
from django.utils.translation import gettext_lazy as _

from audit.log import record
from integrations.access import scope
from integrations.admin.base import Page, actor_of, page, user_of, viewable
from integrations.admin.structure import StructuredField
from integrations.admin.structure.nodes import Drawing, Group, Map, Node, Path, Value
from integrations.models import Application, Delivery
from integrations.models.fields import Problems
from integrations.packs import PackError
from integrations.packs.scalars import settle
from integrations.packs.yaml_reading import read_yaml
from integrations.packs.yaml_writing import write_yaml
from integrations.transformers import Transformer, TransformerSpec, trials
from integrations.transformers.steps import read_body

# Each kind's label, and the example that an empty editor shows.
KINDS = {
    "mapping": (_("Field mapping"), "Number: input.order\nGrams: input.kg * 1000\nPlant: \"'P1'\""),
    "template": (_("Jinja template"), '{"number": {{ input.order }}, "text": "{{ input.kg }} kg"}'),
    "script": (_("Python script"), 'return {"number": input["order"], "grams": input["kg"] * 1000}'),
}


class Unreadable(str):
    """A mapping that is not YAML, kept as it was typed."""

    problem = ""


def spec_of(kind: str, source: str) -> dict[str, Any] | None:
    source = source.replace("\r\n", "\n")
    if kind != "mapping":
        return {kind: source} if kind in KINDS else None
    try:
        mapping = settle(read_yaml(source))
        if isinstance(mapping, dict):
            return {kind: mapping}
        problem = str(_("Write one field a line, as name: expression."))
    except PackError as error:
        problem = " ".join(error.messages)
    typed = Unreadable(source)
    typed.problem = problem
    return {kind: typed}


def _refuse_unreadable(spec: Any, path: Path = ()) -> None:
    if isinstance(typed := (spec or {}).get("mapping"), Unreadable):
        raise ValidationError("%(text)s", params={"text": typed.problem, "path": path})


@dataclass(eq=False, kw_only=True)
class Editor(Node):
    delivery_id: int | None = None
    is_own: bool = True

    def read(self, data: QueryDict, name: str, stored: Any) -> Any:
        if f"{name}.kind" not in data:
            return stored if isinstance(stored, dict) else None
        return spec_of(str(data[f"{name}.kind"]), str(data.get(f"{name}.source", "")))

    def draw(self, drawing: Drawing, name: str, value: Any, path: Path) -> str:
        kind, source = next(iter(value.items())) if isinstance(value, dict) and value else ("", "")
        context = {
            "node": self,
            "name": name,
            "kinds": KINDS,
            "kind": kind or ("" if self.is_own else "mapping"),
            "source": source if isinstance(source, str) else write_yaml(source),
            "disabled": drawing.disabled,
            "problems": drawing.take_problems(path),
        }
        return render_to_string("hub/transformers/editor.html", context)


class OwnTransformerField(StructuredField):
    def __init__(self, delivery_id: int | None) -> None:
        super().__init__(Editor(delivery_id=delivery_id), label=_("Transformer"))

    def validate(self, value: Any) -> None:
        super().validate(value)
        _refuse_unreadable(value)


@dataclass(eq=False, kw_only=True)
class _Producers(Map):
    codes: dict[str, str]  # by id
    drawn: list[Any] = field(default_factory=list)

    def rows_of(self, value: Any) -> list[Any]:
        """Without those of an Application that has been deleted."""
        self.drawn = [row for row in super().rows_of(value) if not row.get("key") or row["key"] in self.codes]
        return self.drawn

    def path_of(self, path: Path, number: int) -> Path:
        return (*path, self.codes.get(self.drawn[number].get("key"), ""))


class ProducerTransformersField(StructuredField):
    def __init__(self, delivery: Delivery, request: HttpRequest) -> None:
        in_reach = viewable(request, Application.objects.all()).values("pk")
        offered = Application.objects.filter(
            Q(pk__in=in_reach) | Q(pk__in=list(delivery.producer_transformers))
        )
        self.codes = {str(pk): code for pk, code in offered.values_list("pk", "code")}
        producer = Value(label=_("Producer"), choices=list(self.codes.items()), required=True)
        node = _Producers(
            codes=self.codes,
            make_row=lambda: Group(children={"key": producer, "value": Editor(is_own=False)}),
            label=_("Producers' Transformers"),
            add_label=_("Add producer"),
            help=_("Each runs first, on what that Application sends by REST or SOAP. An MCP call skips it."),
        )
        super().__init__(node, label=node.label)

    def validate(self, value: Any) -> None:
        super().validate(value)
        for producer, spec in value.items():
            if producer not in self.codes:
                raise ValidationError(_("Choose a producer for each Transformer."))
            _refuse_unreadable(spec, (self.codes[producer],))


def fields_for(delivery: Any, request: HttpRequest) -> dict[str, StructuredField]:
    return {
        "transformer": OwnTransformerField(delivery.pk),
        "producer_transformers": ProducerTransformersField(delivery, request),
    }


@page("transformers/try/", "try_transformer")
class Trial(Page):
    permission = None
    http_method_names = ["post"]

    def post(self, request: HttpRequest) -> HttpResponse:
        if not any(request.user.has_perm(f"integrations.{verb}_delivery") for verb in ("add", "change")):
            raise PermissionDenied
        content_type = request.POST.get("content_type") or "application/json"
        try:
            transformer = _compile(request.POST, content_type)
            if request.POST.get("replay"):
                context: dict[str, Any] = {"replay": self._replay(transformer)}
            else:
                sample = _read_sample(request.POST.get("sample", ""), content_type)
                context = {"outcome": trials.outcome_of(transformer, sample)}
        except ValidationError as error:
            context = {"outcome": trials.Outcome(" ".join(error.messages), failed=True)}
        return render(request, "hub/transformers/trial.html", context | {"shown": trials.SHOWN_CHARACTERS})

    def _replay(self, transformer: Transformer | None) -> trials.Replay:
        user, wanted = user_of(self.request), self.request.POST["replay"]
        editable = scope.visible(Delivery.objects.all(), user, "integrations.change_delivery")
        delivery = get_object_or_404(editable, pk=wanted if wanted.isdecimal() else 0)
        if not scope.controls(user, "integrations.view_message", delivery):
            raise ValidationError(_("Your Role does not allow viewing this Delivery's messages."))
        may_open = scope.controls(user, "integrations.view_encrypted_content", delivery)
        found = trials.replay(delivery, transformer, may_open)
        for message in found.opened:
            record(actor_of(self.request), "encrypted_replayed", message)
        return found


def _compile(form: QueryDict, content_type: str) -> Transformer | None:
    if (spec := spec_of(str(form.get("kind")), str(form.get("source", "")))) is None:
        return None
    _refuse_unreadable(spec)
    problems = Problems()
    with problems.of("transformer"):
        return TransformerSpec.model_validate(spec).compile(content_type)
    raise ValidationError(problems.by_field)


def _read_sample(text: str, content_type: str) -> Any:
    text = text.strip() or "{}"
    looks_like = {"<": "application/xml", "{": "application/json", "[": "application/json"}
    try:
        return read_body(text, looks_like.get(text[0], content_type))
    except ValueError as error:
        raise ValidationError(_("The sample cannot be read: %s.") % error) from None
