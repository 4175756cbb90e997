"""The arguments of a prompt or of a URI template. In MCP every one is text."""

from typing import Any

from django.utils.translation import gettext as _
from pydantic import Field, TypeAdapter

from integrations.connectors.base import Options
from integrations.connectors.http.options import Text

NAME = r"[A-Za-z_][A-Za-z0-9_]{0,63}"


class Variable(Options):
    name: str = Field(title="Name", pattern=f"^{NAME}$")
    suggestions: list[Text] = Field(
        [], title="Suggestions", description="Offered while a person types.", max_length=10_000
    )


class Argument(Variable):
    description: str = Field("", title="Description")
    required: bool = Field(False, title="Required")


def tidied(declared: Any, kind: Any) -> list[dict[str, Any]]:
    """As they are stored. Raises ValueError."""
    parsed = TypeAdapter(list[kind]).validate_python(declared or [])
    names = [each.name for each in parsed]
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise ValueError(_("%s is there twice.") % repeated)
    return [each.model_dump(exclude_defaults=True) for each in parsed]
