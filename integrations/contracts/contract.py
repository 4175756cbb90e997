from functools import cached_property
from typing import Any, Self

import jsonschema_rs

from integrations import exact_json, media
from integrations.contracts.checking import Checker
from integrations.contracts.navigation import Schema, flatten, types_of
from integrations.contracts.parameters import object_schema, parse_parameters
from integrations.contracts.portable import PROPERTY_NAME, portable

FINISHED_BODY = "corpo"
IDEMPOTENCY_KEY = "idempotency_key"


class InvalidArguments(ValueError):
    def __init__(self, problems: list[str]) -> None:
        super().__init__(" ".join(problems))
        self.problems = problems


class Contract:
    """What a Definition accepts. Each way to build one raises ValueError if it is not sound."""

    def __init__(self, schema: Schema, body_type: str | None = None) -> None:
        self.schema = schema
        self.body_type = body_type  # set when the only argument is the finished body
        root = flatten(schema, schema)
        self.properties: Schema = root.get("properties", {})
        self.always_given = set(root.get("required", [])) | {
            name
            for name, inner in self.properties.items()
            if flatten(inner, schema).get("default") is not None
        }
        if IDEMPOTENCY_KEY in self.properties:
            raise ValueError(
                f"The alias {IDEMPOTENCY_KEY} is reserved: the hub offers it beside any contract."
            )

    @classmethod
    def from_parameters(cls, parameters: Any) -> Self:
        return cls(object_schema(parse_parameters(parameters)))

    @classmethod
    def from_schema(cls, schema: Any) -> Self:
        if not isinstance(schema, dict):
            raise ValueError("A JSON Schema must be an object.")
        try:
            misfits = Checker(schema).misfit_defaults()
        except (jsonschema_rs.ValidationError, jsonschema_rs.ReferencingError) as error:
            raise ValueError(f"This is not a usable JSON Schema: {error.message}") from None
        if misfits:
            raise ValueError(f"The default of {', '.join(misfits)} does not fit its own schema.")
        root = flatten(schema, schema)
        if types_of(root) not in ([], ["object"]):
            raise ValueError("The schema's root must have the type object.")
        for name in root.get("properties", {}):
            if not PROPERTY_NAME.fullmatch(name):
                raise ValueError(
                    f"MCP clients reject the name {name!r}: use ASCII letters, digits, _, - or ."
                )
        return cls({"type": "object"} | schema | _closing(schema, root))

    @classmethod
    def for_finished_body(cls, content_type: str) -> Self:
        description = f"The finished request body, as {content_type}. It is sent unchanged."
        parameter = {"alias": FINISHED_BODY, "required": True, "description": description}
        return cls(object_schema(parse_parameters([parameter])), content_type)

    @cached_property
    def published(self) -> Schema:
        return portable(self.schema)

    @cached_property
    def _checker(self) -> Checker:
        return Checker(self.schema)

    def check(self, arguments: Any) -> dict[str, Any]:
        """The arguments, converted and with their defaults. Raises InvalidArguments."""
        if self.body_type and isinstance(arguments, dict):
            arguments = self._with_body_as_text(arguments, self.body_type)
        checked, problems = self._checker.check(arguments)
        if self.body_type and not problems:
            try:
                media.check_body(checked[FINISHED_BODY], self.body_type)
            except ValueError as error:
                problems = [f"{FINISHED_BODY} must parse as {self.body_type}: {error}."]
        if problems:
            raise InvalidArguments(problems)
        return checked

    def finished_body_in(self, arguments: Any) -> str | None:
        """Judged by the input, since the contract may have changed while a message waited."""
        if not (isinstance(arguments, dict) and len(arguments) == 1 and FINISHED_BODY in arguments):
            return None
        is_a_parameter = FINISHED_BODY in self.properties and not self.body_type
        return body if isinstance(body := arguments[FINISHED_BODY], str) and not is_a_parameter else None

    @staticmethod
    def _with_body_as_text(arguments: dict[str, Any], body_type: str) -> dict[str, Any]:
        body = arguments.get(FINISHED_BODY)
        if isinstance(body, dict | list) and media.family(body_type) == "json":
            return arguments | {FINISHED_BODY: exact_json.dumps(body)}
        return arguments


def _closing(schema: Schema, root: Schema) -> Schema:
    """Extra arguments are refused, unless the schema itself says what to do with them."""
    if "additionalProperties" in root or "unevaluatedProperties" in root:
        return {}
    if not schema.keys() & {"$ref", "allOf", "anyOf", "oneOf", "if"}:
        return {"additionalProperties": False} if "properties" in schema else {}
    return {"unevaluatedProperties": False}
