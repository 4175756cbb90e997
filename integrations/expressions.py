"""The Jinja expressions that operators write: rules, ordering keys, field mappings."""

from functools import lru_cache
from typing import Any

from jinja2 import TemplateSyntaxError, Undefined, nodes
from jinja2.parser import Parser

from integrations import bulky
from integrations.templating import library, meter, values
from integrations.templating.compiler import FAULTS, MAX_SOURCE, Environment, describe

LENIENT, STRICT = Environment(values.Absent), Environment(values.Missing)
NOTHING = object()
RULE_SECONDS = 0.25  # a rule runs on the event loop


class ExpressionError(ValueError):
    pass


class Expression:
    """Compiled once. In a strict one a missing field is an error; in any other it is null."""

    def __init__(self, source: str, *, strict: bool = False) -> None:
        if len(source) > MAX_SOURCE:
            raise ExpressionError(f"An expression has at most {MAX_SOURCE:,} characters.")
        self._is_strict = strict
        environment = STRICT if strict else LENIENT
        try:
            parser = Parser(environment, source, state="variable")
            tree = nodes.Assign(nodes.Name("result", "store"), parser.parse_expression(), lineno=1)
            if not parser.stream.eos:
                raise TemplateSyntaxError(f"unexpected {parser.stream.current.value!r}", 1)
            names = {name.name for name in tree.find_all(nodes.Name) if name.ctx == "load"}
            self.variables = names - set(library.FUNCTIONS)
            self._template = environment.build(nodes.Template([tree], lineno=1))
        except FAULTS as fault:
            raise ExpressionError(
                f"`{source}` is not a valid expression (plain text needs quotes): {describe(fault)}"
            ) from None

    def value(self, context: dict[str, Any]) -> Any:
        """For use inside `meter.run`. Raises one of FAULTS. `a if b` with no `else` may give NOTHING."""
        state = self._template.new_context(library.FUNCTIONS | context, shared=True)
        for _ in self._template.root_render_func(state):
            pass
        result = state.vars["result"]
        if type(result) is Undefined:
            return NOTHING
        if self._is_strict:  # a mapping may name one large field many times
            meter.spend(min(meter.weigh(result), meter.MAX_VALUE_BYTES))
        return values.plain(result)


_compiled = lru_cache(maxsize=4096)(Expression)


def evaluate(expression: str, **context: Any) -> Any:
    return _evaluate(expression, context, RULE_SECONDS)


async def evaluate_at_any_size(expression: str, **context: Any) -> Any:
    """On a large payload it runs in a thread, and so may take as long as a Transformer."""
    seconds = meter.MAX_SECONDS if bulky.is_large(context) else RULE_SECONDS
    return await bulky.work_on(context, _evaluate, expression, context, seconds)


def _evaluate(expression: str, context: dict[str, Any], seconds: float) -> Any:
    compiled = _compiled(expression)
    try:
        result = meter.run(lambda: compiled.value(context), seconds)
    except FAULTS as fault:
        raise ExpressionError(f"`{expression}` failed: {describe(fault)}") from None
    return None if result is NOTHING else result


def variables(expression: str) -> set[str]:
    return set(_compiled(expression).variables)


def check(expression: str, allowed: set[str]) -> str:
    """Refuses bad syntax, and a name that would silently be undefined."""
    refuse_unknown(f"`{expression}`", variables(expression), allowed)
    return expression


def refuse_unknown(subject: str, used: set[str], allowed: set[str]) -> None:
    if unknown := used - allowed:
        raise ExpressionError(
            f"{subject} uses {', '.join(sorted(unknown))}, but only {' and '.join(sorted(allowed))} "
            "can be used here (plain text needs quotes)."
        )
