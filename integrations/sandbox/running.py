import ast
import asyncio
import atexit
import os
import sys
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from typing import Any

from integrations.plain_data import to_plain
from integrations.sandbox import mixing

MAX_SOURCE = 100_000
MAX_SECONDS = 60
WORKERS = max(4, os.cpu_count() or 1)
_MAX_MESSAGE = 2000
_LIMITS = (MemoryError, TimeoutError)
_PRECISION = 60  # digits. Python's default of 28 would round the product of two long numbers.
_PRELUDE = f"""
from decimal import Decimal, getcontext as _context
_context().prec = {_PRECISION}
"""

# A thread waits for its worker, and also converts the result, which may be large.
_threads = ThreadPoolExecutor(WORKERS, "sandbox")
_starting = threading.Lock()


class ScriptError(ValueError):
    """A sentence that says what went wrong, and in which line."""

    def __init__(self, sentence: str, raised: str = "") -> None:
        super().__init__(sentence)
        self.raised = raised  # the exception's own message, if a `raise` in the script ended it


@dataclass(frozen=True)
class Limits:
    seconds: float = 2
    megabytes: int = 128
    sleep_seconds: float = 1


class _Program:
    """What the worker is fed. Mixing Decimals with floats doubles a short run, and slows each operator."""

    def __init__(self, source: str, helpers: Mapping[str, str], with_decimals: bool) -> None:
        tree = mixing.MixNumbers().visit(ast.parse(source)) if with_decimals else ast.parse(source)
        self.names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        used = dict.fromkeys(
            text for name, text in {**mixing.HELPERS, **helpers}.items() if name in self.names
        )
        prelude = "\n".join([*([_PRELUDE, mixing.PRELUDE] if with_decimals else []), *used, "pass\n"])
        body = ast.unparse(tree)
        pairs = zip(_statements(ast.parse(body)), _statements(tree), strict=True)
        self.code = prelude + body
        self.raising_lines = {each.lineno for each in _statements(tree) if isinstance(each, ast.Raise)}
        self.own_lines = {new.lineno + prelude.count("\n"): own.lineno for new, own in pairs}


class Script:
    """Checked and prepared once. Its result is what it returns, or else its last expression.

    `helpers` maps a name to the Python source that defines it, added only if the script uses the name.
    """

    def __init__(self, source: str, helpers: Mapping[str, str] | None = None) -> None:
        if len(source) > MAX_SOURCE:
            raise ScriptError(f"A script has at most {MAX_SOURCE:,} characters.")
        try:
            self._exact = _Program(source, helpers or {}, with_decimals=True)
            makes_decimals = "decimal" in source.lower()
            self._plain = None if makes_decimals else _Program(source, helpers or {}, with_decimals=False)
        except SyntaxError as error:
            raise ScriptError(f"The script is not valid in line {error.lineno or 1}: {error.msg}.") from None
        except (RecursionError, MemoryError, ValueError):
            raise ScriptError("The script is nested too deeply, or holds a null character.") from None
        self.names = self._exact.names

    async def run(
        self,
        inputs: dict[str, Any],
        limits: Limits = Limits(),
        convert: Callable[[Any], Any] = to_plain,
    ) -> Any:
        """Each run starts clean, with `inputs` as its globals. `convert` may raise ValueError."""
        return await asyncio.get_running_loop().run_in_executor(_threads, self._run, inputs, limits, convert)

    def _run(self, inputs: dict[str, Any], limits: Limits, convert: Callable[[Any], Any]) -> Any:
        import pydantic_monty as monty

        with _starting:
            pool = _pool()
        bounds: monty.ResourceLimits = {
            "max_feed_duration_secs": limits.seconds,
            "max_memory": limits.megabytes << 20,
            "max_total_sleep_secs": limits.sleep_seconds,
        }

        program = self._exact if self._plain is None or _holds_decimal(inputs) else self._plain

        def attempt() -> Any:
            with pool.checkout(limits=bounds, assert_message_annotations=False) as session:
                return session.feed_run(program.code, inputs=inputs, print_callback=_discard)

        try:
            try:
                result = attempt()
            except monty.MontyCrashedError as crash:
                if crash.timed_out:
                    raise
                result = attempt()  # Ctrl-C, for one, ends the workers while the hub is still finishing
        except (monty.MontyRuntimeError, monty.MontySyntaxError) as error:
            lines = [program.own_lines[at.line] for at in error.traceback() if at.line in program.own_lines]
            where = f" in line {lines[-1]}" if lines else ""
            if lines and lines[-1] in program.raising_lines and not isinstance(error.exception(), _LIMITS):
                message = error.display("msg")[:_MAX_MESSAGE] or type(error.exception()).__name__
                raise ScriptError(f"The script refused{where}: {message}", message) from None
            raise ScriptError(f"The script failed{where}: {_cause(error, limits)}") from None
        except monty.MontyError as error:
            timed_out = isinstance(error, monty.MontyCrashedError) and error.timed_out
            cause = f"it ran for more than {limits.seconds:g} s." if timed_out else error
            raise ScriptError(f"The script was stopped: {cause}") from None
        try:
            return convert(result)
        except ValueError as error:
            raise ScriptError(f"The script's result cannot be used: {error}.") from None


@cache
def _pool() -> Any:
    from pydantic_monty import Monty

    pool = Monty(
        max_processes=WORKERS,
        request_timeout=2 * MAX_SECONDS,
        # Processor time, where it can be had, so that a busy machine fails no message.
        execution_clock="cpu" if sys.platform == "linux" else "wall",
    ).__enter__()
    atexit.register(pool.__exit__, None, None, None)
    return pool


def _holds_decimal(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_holds_decimal, value.values()))
    return any(map(_holds_decimal, value)) if isinstance(value, list | tuple) else isinstance(value, Decimal)


def _statements(tree: ast.AST) -> list[ast.stmt]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.stmt)]


def _cause(error: Any, limits: Limits) -> str:
    raised = error.exception()
    if isinstance(raised, KeyError):
        return f"the field {error.display('msg')[:200]} is missing."
    if isinstance(raised, MemoryError):
        return f"it needed more than {limits.megabytes} MiB of memory."
    return str(error.display("type-msg"))[:_MAX_MESSAGE]


def _discard(stream: str, text: str) -> None:
    """What a script prints may be a message's content, which must not reach the log."""
