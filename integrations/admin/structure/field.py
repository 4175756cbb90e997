from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from integrations import exact_json
from integrations.admin.structure.nodes import ABSENT, Drawing, Node, RepeatedKeys, draw_row


class StructuredWidget(forms.Widget):
    node: Node
    stored: Any = ABSENT

    def value_from_datadict(self, data: Any, files: Any, name: str) -> Any:
        return self.node.read(data, name, self.stored)

    def value_omitted_from_data(self, data: Any, files: Any, name: str) -> bool:
        return False


class StructuredBoundField(forms.BoundField):
    def as_widget(self, widget: Any = None, attrs: Any = None, only_initial: bool = False) -> Any:
        """Draws the field's errors too, each beside the input that caused it."""
        drawing, field = Drawing(self.field.disabled), self.field
        for error in self.errors.as_data():
            details = error.params or {}
            drawing.problems.append((details.get("path", ()), details.get("text") or error.messages[0]))
        content = field.widget.node.draw(drawing, self.html_name, self.value(), ())
        # Drawing a blank row may bring up further kinds, which join the list as it is walked.
        blanks = [draw_row(kind, drawing, "__list__", "__key__", ABSENT, ()) for kind in drawing.row_kinds]
        context = {"name": self.html_name, "content": content, "blanks": blanks}
        return render_to_string("hub/structure/field.html", context)


class StructuredField(forms.Field):
    widget: Any = StructuredWidget

    def __init__(self, node: Node, **kwargs: Any) -> None:
        super().__init__(required=False, **kwargs)
        self.widget.node = node

    def get_bound_field(self, form: forms.BaseForm, field_name: str) -> forms.BoundField:
        self.widget.stored = form.get_initial_for_field(self, field_name)
        return StructuredBoundField(form, self, field_name)

    def validate(self, value: Any) -> None:
        try:
            exact_json.check_depth(value)
        except exact_json.TooDeep:
            raise ValidationError(
                _("It is nested more than %d levels deep.") % exact_json.MAX_DEPTH
            ) from None
        _refuse_repeated_keys(value, ())


def _refuse_repeated_keys(value: Any, path: tuple[Any, ...]) -> None:
    if isinstance(value, RepeatedKeys):
        raise ValidationError("%(text)s", params={"text": _("A name is used twice."), "path": path})
    if isinstance(value, dict | list):
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            _refuse_repeated_keys(inner, (*path, step))
