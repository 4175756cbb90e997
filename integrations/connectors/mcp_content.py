"""Plain values as MCP content, for kinds whose reply is handed to the agent as it is.

The body of such a reply is a tool result: `content`, and perhaps `structuredContent`, `isError`, `_meta`.
"""

from functools import lru_cache
from typing import Annotated, Any

import jsonschema_rs
from pydantic import AfterValidator, Field

from integrations import exact_json
from integrations.connectors.base import MULTILINE, Options
from integrations.contracts.checking import Checker
from integrations.plain_data import as_text

Result = dict[str, Any]


@lru_cache(maxsize=1024)
def _checker(schema: str) -> Checker:
    return Checker(exact_json.load_stored(schema))


def _is_output_schema(schema: Any) -> Any:
    if schema is not None:
        if not isinstance(schema, dict) or schema.get("type") != "object":
            raise ValueError('Give a JSON Schema whose root has "type": "object".')
        try:
            _checker(exact_json.dumps(schema))
        except (jsonschema_rs.ValidationError, jsonschema_rs.ReferencingError) as error:
            raise ValueError(f"This is not a usable JSON Schema: {error.message}") from None
    return schema


class ToolOptions(Options):
    """What `tools/list` says of such a tool, besides its name, description and input."""

    title: str = Field("", title="Title", description="The tool's name for people.", max_length=200)
    meta: dict[str, Any] = Field({}, title="_meta", description="Published with the tool, as it is.")
    output_schema: Annotated[Any, AfterValidator(_is_output_schema)] = Field(
        None,
        title="Output schema",
        description="A JSON Schema. A result that does not fit it is an error.",
        json_schema_extra=MULTILINE,
    )


def text_block(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}


def result_of(value: Any) -> Result:
    """A scalar is plain text, None an empty one, a collection JSON. A dict is also structured."""
    result: Result = {"content": [text_block(as_text(value))]}
    return result | {"structuredContent": value} if isinstance(value, dict) else result


def error_result(text: str) -> Result:
    return {"content": [text_block(text)], "isError": True}


def misfit(result: Result, output_schema: dict[str, Any] | None) -> str | None:
    """Why the result breaks the promise of its output schema, if it does."""
    if not output_schema:
        return None
    if "structuredContent" not in result:
        return "The tool has an output schema, so its result must be an object."
    problems = _checker(exact_json.dumps(output_schema)).problems(result["structuredContent"], "result")
    return f"The result does not fit the tool's output schema: {' '.join(problems)}" if problems else None


def data_of(result: Result) -> Any:
    """What a Collector forwards: the structured part, or the lone text, as data if it is a JSON list."""
    if "structuredContent" in result:
        return result["structuredContent"]
    if len(blocks := result["content"]) != 1 or blocks[0]["type"] != "text":
        return blocks
    try:
        return exact_json.loads(text) if (text := blocks[0]["text"]).startswith("[") else text
    except exact_json.InvalidJson:
        return text
