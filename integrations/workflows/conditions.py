"""A gateway's JavaScript, run by QuickJS: a new context each time, with no files, network or timers."""

import re
from typing import Any

from integrations import exact_json
from integrations.workflows.graph import Items, Stuck

SECONDS = 1.0
MEMORY_BYTES = 64 << 20
STACK_BYTES = 256 << 10
MAX_CHARACTERS = 10_000

# As in Imixs, names ignore case, every item is a list, and a missing one reads as "", 0 or false.
_METHODS = {
    "getItemValue": "list(name)",
    "getItemValueString": 'String(first(name) ?? "")',
    "getItemValueDouble": "number(name)",
    "getItemValueFloat": "number(name)",
    "getItemValueInteger": "Math.trunc(number(name))",
    "getItemValueLong": "Math.trunc(number(name))",
    "getItemValueBoolean": 'String(first(name)).toLowerCase() === "true"',
    "getItemValueDate": "date(name)",
    "hasItem": "has(name)",
    "isItemEmpty": 'list(name).length < 2 && (first(name) ?? "") === ""',
    "getTaskID": 'first("$taskid")',
    "getEventID": 'first("$eventid")',
    "getModelVersion": 'first("$modelversion")',
    "getUniqueID": 'first("$uniqueid")',
}
_WORKITEM = r"""
globalThis.workitem = (items => {
  const stored = name => items.get(String(name).trim().toLowerCase());
  const has = name => stored(name) != null;
  const list = name => Object.assign([].concat(stored(name) ?? []), {
    size() { return this.length }, get(index) { return this[index] },
    contains(value) { return this.includes(value) }, isEmpty() { return !this.length },
  });
  const first = name => list(name)[0];
  const refuse = (name, what) => {
    throw new TypeError(`${name} must be ${what}, not ${JSON.stringify(first(name))}`);
  };
  const number = name => {
    const value = first(name) ?? 0;
    const fits = ["number", "string"].includes(typeof value) && Number.isFinite(+value);
    return fits ? +value : refuse(name, "a number such as 1250.5");
  };
  const date = name => {
    if (!first(name)) return null;
    const value = new Date(first(name));
    return /^\d{4}-/.test(first(name)) && !isNaN(value) ? value : refuse(name, "a date such as 2027-01-31");
  };
  return new Proxy({METHODS}, {
    get: (methods, name) =>
      Object.hasOwn(methods, name) ? methods[name] : has(name) ? list(name) : undefined,
  });
})(new Map(Object.entries(JSON.parse(given))));
delete globalThis.given;
""".replace("METHODS", ", ".join(f"{name}: name => {body}" for name, body in _METHODS.items()))


def _context() -> Any:
    import quickjs

    context = quickjs.Context()
    context.set_time_limit(SECONDS)
    context.set_memory_limit(MEMORY_BYTES)
    context.set_max_stack_size(STACK_BYTES)
    return context


def problem_with(condition: str) -> str:
    """Why it could never run, or nothing. It is compiled, and not run."""
    import quickjs

    if len(condition) > MAX_CHARACTERS:
        return f"over {MAX_CHARACTERS} characters"
    if condition.startswith("<"):
        return "markup, not JavaScript"
    for method in re.findall(r"\bworkitem\.(\w+)\s*\(", condition):
        if method not in _METHODS:
            return f"no workitem.{method}()"
    try:
        _context().compile(condition)
    except quickjs.JSException as error:
        return _cause(error)
    return ""


def items_named(condition: str) -> set[str]:
    names = re.findall(
        r"""\bworkitem\.(?:\w+\(\s*['"]([^'"]+)|([\w$]+))|\bworkitem\[['"]([^'"]+)""", condition
    )
    return {"".join(spellings).lower() for spellings in names}


def holds(condition: str, items: Items) -> bool:
    """Blocks for up to SECONDS of processor time. Raises Stuck."""
    import quickjs

    context = _context()
    try:
        context.set("given", exact_json.dumps(items))
        context.eval(_WORKITEM)
        return context.eval(f"!!(0, eval)({exact_json.dumps(condition)})")
    except quickjs.JSException as error:
        raise Stuck(f"The condition {condition[:200]} failed: {_cause(error)}.") from None


def _cause(error: Exception) -> str:
    cause = str(error).partition("\n")[0][:200]
    return f"it ran for more than {SECONDS:g} s" if cause == "InternalError: interrupted" else cause
