"""A Jinja template whose values are escaped for a Content-Type."""

import traceback
from functools import partial
from typing import Any

from jinja2 import TemplateSyntaxError, meta, nodes

from integrations import media
from integrations.expressions import STRICT, ExpressionError, refuse_unknown
from integrations.templating import escaping, library, meter
from integrations.templating.compiler import FAULTS, MAX_SOURCE, describe


class Template:
    """Compiled once. Building and rendering both raise ExpressionError, which gives the line."""

    def __init__(self, source: str, content_type: str, allowed: set[str]) -> None:
        self.content_type = content_type
        if len(source) > MAX_SOURCE:
            raise ExpressionError(f"A template has at most {MAX_SOURCE:,} characters.")
        try:
            tree: nodes.Template = STRICT.parse(source)
            self._template = STRICT.build(tree, escaping.first_place(content_type))
            used = meta.find_undeclared_variables(tree) - {
                name.name for name in tree.find_all(nodes.Name) if name.ctx != "load"
            }
        except FAULTS as fault:
            where = f" in line {fault.lineno}" if isinstance(fault, TemplateSyntaxError) else ""
            raise ExpressionError(f"The template is not valid{where}: {describe(fault)}.") from None
        refuse_unknown("The template", used - set(library.FUNCTIONS), allowed)

    async def render(self, **context: Any) -> str:
        try:
            return await meter.run_without_blocking(partial(self._render, context))
        except FAULTS as fault:
            frames = traceback.extract_tb(fault.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == "<template>"]
            where = f" in line {lines[-1]}" if lines else ""
            raise ExpressionError(f"The template failed{where}: {describe(fault)}.") from None

    def _render(self, context: dict[str, Any]) -> str:
        body = self._template.render(context)
        if media.family(self.content_type) != "text":
            body = body.strip()  # an XML declaration must come first; a form's last value would gain a line
        try:
            body.encode()
            media.check_body(body, self.content_type)
        except ValueError as error:
            raise ValueError(f"its output is not {self.content_type}: {error}") from None
        return body
