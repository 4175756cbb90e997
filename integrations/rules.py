"""Business Error rules: they turn a technically fine request or reply into a refusal."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from pydantic import BaseModel, ConfigDict, field_validator

from integrations import expressions


class BusinessErrorRule(BaseModel):
    """A rule that mentions `response` judges the reply; any other is checked before the send."""

    model_config = ConfigDict(extra="forbid")

    when: str
    message: str = ""

    @field_validator("when", "message")
    @classmethod
    def _is_expression(cls, expression: str, info: Any) -> str:
        if not expression and info.field_name == "message":
            return expression
        return expressions.check(expression, {"input", "response"})

    @cached_property
    def judges_reply(self) -> bool:
        return "response" in expressions.variables(self.when)


def first_refusal(rules: Iterable[BusinessErrorRule], **context: Any) -> str | None:
    for rule in rules:
        if expressions.evaluate(rule.when, **context):
            text = expressions.evaluate(rule.message, **context) if rule.message else None
            return str(text) if text not in (None, "") else f"The rule `{rule.when}` matched."
    return None
