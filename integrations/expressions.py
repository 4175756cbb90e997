"""The Jinja expressions that operators write: rules, ordering keys."""

from typing import Any

import minijinja

FUEL = 1_000_000  # instructions; enough to filter a list of many thousands

_environment = minijinja.Environment(fuel=FUEL, undefined_behavior="chainable", debug=False)


class ExpressionError(ValueError):
    pass


def evaluate(expression: str, **context: Any) -> Any:
    try:
        return _environment.eval_expr(expression, **context)
    except minijinja.TemplateError as error:
        raise ExpressionError(f"`{expression}` failed: {error.message}") from None


def variables(expression: str) -> set[str]:
    names = _environment.undeclared_variables_in_str("{{ " + expression + " }}")
    return names - set(_environment.globals)


def check(expression: str, allowed: set[str]) -> str:
    """Refuses bad syntax, and a name that would silently be undefined."""
    try:
        _environment.eval_expr(expression)
    except minijinja.TemplateError as error:
        if error.kind in ("SyntaxError", "UnknownFilter", "UnknownTest"):
            raise ExpressionError(
                f"`{expression}` is not a valid expression (plain text needs quotes): {error.message}"
            ) from None
    if unknown := variables(expression) - allowed:
        raise ExpressionError(
            f"`{expression}` uses {', '.join(sorted(unknown))}, but only {' and '.join(sorted(allowed))} "
            "can be used here (plain text needs quotes)."
        )
    return expression
