"""Parses a source, and rewrites each node that could escape the limits into a metered call."""

from collections.abc import Iterable, Iterator
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.lexer import Lexer, Token
from jinja2.runtime import Context, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from integrations.templating import escaping, library, meter, values

MAX_SOURCE = 100_000
# What a faulty source, or data that does not suit it, can raise while it runs.
FAULTS = (
    *(jinja2.TemplateError, meter.LimitReached, ArithmeticError, AttributeError, LookupError),
    *(RecursionError, TypeError, ValueError),
)
_UNCHANGED = (
    *(nodes.Template, nodes.Const, nodes.Name, nodes.NSRef, nodes.Pair, nodes.Keyword, nodes.Slice),
    *(nodes.And, nodes.Or, nodes.Not, nodes.CondExpr, nodes.Assign, nodes.Break, nodes.Continue),
)


def describe(fault: BaseException) -> str:
    if isinstance(fault, RecursionError):
        return "it is nested too deeply"
    if isinstance(fault, ArithmeticError):
        return "a number is out of range"
    return str(getattr(fault, "message", None) or fault).rstrip(".")[:500]


class _ExactLexer(Lexer):
    def wrap(self, stream: Iterable[tuple[int, str, str]], *names: Any, **named: Any) -> Iterator[Token]:
        """Reads 1.10 as ("1.10" | _number), before it can become a float."""

        def exact() -> Iterator[tuple[int, str, str]]:
            for line, kind, text in stream:
                if kind == "float":
                    yield from ((line, "operator", "("), (line, "string", f'"{text}"'))
                    yield from ((line, "operator", "|"), (line, "name", "_number"), (line, "operator", ")"))
                else:
                    yield line, kind, text

        return super().wrap(exact(), *names, **named)


def _gathered(passes: Any) -> bool:
    meter.spend(meter.PIECE_BYTES if passes else 0)
    return bool(passes)


class Environment(ImmutableSandboxedEnvironment):
    concat = staticmethod(values.join)

    def __init__(self, undefined: type[values.Absent]) -> None:
        super().__init__(
            undefined=undefined,
            optimized=False,
            keep_trailing_newline=True,
            extensions=["jinja2.ext.loopcontrols"],
        )
        self.globals, self.tests = dict(library.FUNCTIONS), dict(library.TESTS)
        self.filters = library.FILTERS | {f"_method_{name}": each for name, each in library.METHODS.items()}
        self.filters |= {
            "_number": library.FILTERS["decimal"],
            "_field": lambda holder, key, path: values.look_up(holder, key, path, undefined),
            "_calculate": values.calculate,
            "_compare": values.compare,
            "_concatenate": values.concatenate,
            "_paid": meter.paid,
            "_gathered": _gathered,
            "_write": escaping.write,
        }

    @property
    def lexer(self) -> Lexer:
        return _ExactLexer(self)

    def getitem(self, obj: Any, argument: Any) -> Any:
        """For filters that take an attribute's name."""
        meter.spend()
        return values.look_up(obj, argument, "", self.undefined)  # type: ignore[arg-type]

    def getattr(self, obj: Any, attribute: str) -> Any:
        return self.getitem(obj, attribute)

    def call(self, context: Context, function: Any, /, *arguments: Any, **named: Any) -> Any:
        meter.spend()
        result = context.call(function, *arguments, **named)
        return escaping.Fragment(result) if isinstance(function, Macro) else result

    def build(self, tree: nodes.Template, place: str = "text") -> jinja2.Template:
        """Raises one of FAULTS."""
        metered = _Rewriter(place).visit(tree)
        metered.set_environment(self)
        try:
            return self.from_string(metered)
        except SyntaxError:  # Python's own limit on nested blocks, or a `break` outside a loop
            raise ValueError("its blocks are nested wrongly or too deeply") from None


def _call(helper: str, first: Any, *others: Any) -> nodes.Node:
    given = [each if isinstance(each, nodes.Node) else nodes.Const(each) for each in (first, *others)]
    return nodes.Filter(given[0], helper, given[1:], [], None, None)


def _spelling(node: nodes.Node) -> str:
    if isinstance(node, nodes.Getattr):
        return f"{_spelling(node.node)}.{node.attr}".lstrip(".")
    if isinstance(node, nodes.Getitem):
        key = node.arg.value if isinstance(node.arg, nodes.Const) else _spelling(node.arg)
        return f"{_spelling(node.node)}[{key}]"
    return node.name if isinstance(node, nodes.Name) else ""


def _is_separator(node: nodes.Node | None) -> bool:
    """As in {{ "," if not loop.last }}, which is the template's own text and not a value."""
    branches = filter(None, (node.expr1, node.expr2)) if isinstance(node, nodes.CondExpr) else [None]
    return all(isinstance(each, nodes.Const) and not str(each.value).strip(",;& \n") for each in branches)


def _refusal(node: nodes.Node, message: str) -> jinja2.TemplateSyntaxError:
    return jinja2.TemplateSyntaxError(message, node.lineno)


class _Rewriter(NodeTransformer):
    """A kind of node that is not named here is refused."""

    def __init__(self, place: str) -> None:
        self.document = self.place = place

    def visit(self, node: Any, *arguments: Any, **named: Any) -> Any:
        if getattr(node, "dyn_args", None) or getattr(node, "dyn_kwargs", None):
            raise _refusal(node, "arguments cannot be passed with * or **")
        if isinstance(node, _UNCHANGED):
            return self.generic_visit(node)
        if isinstance(node, nodes.BinExpr):
            changed = _call("_calculate", self.visit(node.left), node.operator, self.visit(node.right))
        elif isinstance(node, nodes.UnaryExpr):
            changed = _call("_calculate", 0, node.operator, self.visit(node.node))
        elif isinstance(node, nodes.List | nodes.Dict | nodes.Tuple):
            self.generic_visit(node)
            changed = node if getattr(node, "ctx", "load") != "load" else _call("_paid", node)
        elif visitor := self.get_visitor(node):
            changed = visitor(node)
        else:
            raise _refusal(node, "the tags are if, for, set, with and macro")
        return changed.set_lineno(node.lineno)

    def visit_Getattr(self, node: nodes.Getattr) -> nodes.Node:
        path = _spelling(node.node)
        return _call("_field", self.visit(node.node), node.attr, path)

    def visit_Getitem(self, node: nodes.Getitem) -> nodes.Node:
        if isinstance(node.arg, nodes.Slice):
            return _call("_paid", self.generic_visit(node))
        path = _spelling(node.node)
        return _call("_field", self.visit(node.node), self.visit(node.arg), path)

    def visit_Concat(self, node: nodes.Concat) -> nodes.Node:
        return _call("_concatenate", *map(self.visit, node.nodes))

    def visit_Compare(self, node: nodes.Compare) -> nodes.Node:
        sides = [self.visit(side) for side in (node.expr, *(operand.expr for operand in node.ops))]
        if any(side.find(nodes.And) for side in sides[1:-1]):  # each further chain would double the code
            raise _refusal(node, "the middle of a chained comparison cannot hold another, nor `and`")
        steps = [_call("_compare", sides[n], step.op, sides[n + 1]) for n, step in enumerate(node.ops)]
        chain = steps[0]
        for step in steps[1:]:
            chain = nodes.And(chain, step)
        return _call("bool", chain) if len(steps) > 1 else chain

    def visit_Filter(self, node: nodes.Filter) -> nodes.Node:
        if node.name not in library.FILTERS and node.name != "_number":
            raise _refusal(node, f"there is no filter {node.name}")
        return self.generic_visit(node)

    def visit_Test(self, node: nodes.Test) -> nodes.Node:
        if node.name not in library.TESTS:
            raise _refusal(node, f"there is no test {node.name}")
        return self.generic_visit(node)

    def visit_Call(self, node: nodes.Call) -> nodes.Node:
        if isinstance(node.node, nodes.Name):
            return self.generic_visit(node)
        if not isinstance(node.node, nodes.Getattr) or node.node.attr not in library.METHODS or node.kwargs:
            raise _refusal(node, f"{_spelling(node.node) or 'this'} cannot be called in this way")
        return _call(f"_method_{node.node.attr}", *map(self.visit, (node.node.node, *node.args)))

    def visit_Output(self, node: nodes.Output) -> nodes.Node:
        pieces = []
        for piece in node.nodes:
            if isinstance(piece, nodes.TemplateData):
                self.place = escaping.place_after(self.place, piece.data)
                pieces.append(_call("_paid", piece.data))
            elif _is_separator(piece):
                piece.expr2 = piece.expr2 or nodes.Const("")  # type: ignore[attr-defined]
                pieces.append(_call("_paid", self.visit(piece)))
            else:
                pieces.append(_call("_write", self.visit(piece), self.place).set_lineno(piece.lineno))
        return nodes.Output(pieces)

    def visit_If(self, node: nodes.If) -> nodes.Node:
        node.test, node.elif_ = self.visit(node.test), [self.visit(branch) for branch in node.elif_]
        node.body, node.else_ = self._block(node, node.body), self._block(node, node.else_)
        return node

    def visit_For(self, node: nodes.For) -> nodes.Node:
        if node.recursive:
            raise _refusal(node, "use a macro in place of a recursive loop")
        node.iter = self.visit(node.iter)
        if node.test:  # `loop.length` gathers whatever passes
            node.test = _call("_gathered", self.visit(node.test))
        node.body = [nodes.ExprStmt(_call("_paid", "")), *self._block(node, node.body)]
        node.else_ = self._block(node, node.else_)
        return node

    def visit_With(self, node: nodes.With) -> nodes.Node:
        return self.generic_visit(node)

    def visit_Macro(self, node: nodes.Macro) -> nodes.Node:
        node.defaults = [self.visit(default) for default in node.defaults]
        node.body = self._block(node, node.body, self.document)
        return node

    def visit_AssignBlock(self, node: nodes.AssignBlock) -> nodes.Node:
        """Its text is a value like any other, escaped where it is written."""
        node.filter, node.body = node.filter and self.visit(node.filter), self._block(node, node.body, "text")
        return node

    def _block(self, owner: nodes.Node, body: list[nodes.Node], place: str | None = None) -> list[nodes.Node]:
        outer = self.place
        self.place = start = place or outer
        body = [self.visit(statement) for statement in body]
        if self.place != start:  # how to escape what follows would depend on the data
            raise _refusal(owner, "a quote or CDATA section must open and close in the same block")
        self.place = outer
        return body
