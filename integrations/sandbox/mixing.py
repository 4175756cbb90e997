"""Lets a Decimal meet a float, as in `input["kg"] * 2.2`.

Fractions reach a script as Decimals. Plain Python would refuse that product, though only on the day
that `kg` is not whole, and would find Decimal("20.1") >= 20.1 false.
"""

import ast
from copy import deepcopy

_SIGNS = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
}
_BY_VALUE = (ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE)
# Under names of their own, since a script may well have a variable called `type`.
PRELUDE = "from decimal import Decimal as _Decimal\n_type, _float, _repr = type, float, repr"
_OPERATOR = """
def {name}(a, b):
    if _type(a) is _float:
        if _type(b) is _Decimal:
            a = _Decimal(_repr(a))
    elif _type(b) is _float and _type(a) is _Decimal:
        b = _Decimal(_repr(b))
    {statement}
    return a
"""
HELPERS = {
    "_exact": "def _exact(a):\n    return _Decimal(_repr(a)) if _type(a) is _float and a == a else a",
    **{
        name: _OPERATOR.format(name=name, statement=statement)
        for kind, sign in _SIGNS.items()
        for name, statement in (
            (f"_{kind.__name__}", f"a = a {sign} b"),
            (f"_{kind.__name__}_in_place", f"a {sign}= b"),
        )
    },
}


def _call(name: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(name, ast.Load()), list(arguments), [])


class MixNumbers(ast.NodeTransformer):
    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        return _call(f"_{type(node.op).__name__}", node.left, node.right) if type(node.op) in _SIGNS else node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        can_be_read_twice = not any(isinstance(each, ast.Call) for each in ast.walk(node.target))
        self.generic_visit(node)
        if type(node.op) not in _SIGNS or not can_be_read_twice:
            return node
        value = _call(f"_{type(node.op).__name__}_in_place", deepcopy(node.target), node.value)
        return ast.copy_location(ast.Assign([node.target], value), node)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        if all(isinstance(how, _BY_VALUE) for how in node.ops):
            node.left, *node.comparators = (_call("_exact", side) for side in (node.left, *node.comparators))
        return node
