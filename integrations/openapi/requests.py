"""One operation's request, as a Definition's operation and contract."""

from typing import Any

from django.utils.translation import gettext as _

from integrations import media
from integrations.connectors.http.connector import HttpConnector
from integrations.connectors.http.options import Operation as HttpOperation
from integrations.connectors.http.options import check_header_name
from integrations.contracts import Contract
from integrations.contracts.navigation import Schema, types_of
from integrations.openapi.description import Description, Operation, Unsupported
from integrations.openapi.names import VARIABLE, alias_for
from integrations.openapi.parameters import as_parameters
from integrations.openapi.schemas import brief, request_schema, without_null

JSON = "application/json"
_FAMILIES = ("json", "form", "xml", "text")  # in order of preference


class Request:
    def __init__(self, description: Description, operation: Operation, key_header: str) -> None:
        """`key_header` is the header that the credential fills. Raises Unsupported."""
        self.description = description
        self.properties: Schema = {}
        self.required: list[str] = []
        self.placements: dict[str, dict[str, Any]] = {}
        self.notes: list[str] = []
        self.content_type, self.body_argument = JSON, ""
        self.method = operation.method
        self.takes_body = self.method in ("POST", "PUT", "PATCH")

        listed = [*(operation.shared.get("parameters") or []), *(operation.declared.get("parameters") or [])]
        parameters = {(each["in"], str(each["name"])): each for each in map(description.resolve, listed)}
        path = operation.path.partition("#")[0]
        names = dict.fromkeys(VARIABLE.findall(path))
        segments = {name: self._segment(name, parameters.get(("path", name), {})) for name in names}
        self.path = VARIABLE.sub(lambda found: segments[found[1]], path)
        for (place, name), parameter in parameters.items():
            if place == "query":
                self._query(name, parameter)
            elif place == "header" and name.lower() not in ("accept", key_header.lower()):
                self._header(name, parameter)
            elif place not in ("path", "header"):
                self._cannot_send(f"{place} {name}", parameter)
        if body := operation.declared.get("requestBody"):
            self._body(description.resolve(body))

    def keys(self) -> dict[str, Any]:
        """Its part of a Pack entry. Raises ValueError for whatever the import would refuse."""
        operation = {"method": self.method, "path": self.path, "arguments": self.placements}
        operation["body_argument"] = self.body_argument
        HttpConnector.check_operation(HttpOperation.model_validate(operation), None, self.content_type)
        schema: Schema = {"type": "object", "properties": self.properties, "required": self.required}
        if (parameters := as_parameters(schema)) is None:
            Contract.from_schema(schema)
        return {
            "operation": operation,
            "content_type": self.content_type,
            "parameters": parameters,
            "input_schema": schema if parameters is None else None,
        }

    def _add(self, name: str, place: str, schema: Schema, required: bool) -> str:
        alias = alias_for(name, place, self.properties)
        self.properties[alias] = schema if required and place == "body" else without_null(schema)
        self.required += [alias] * required
        return alias

    def _schema(self, parameter: dict[str, Any]) -> Schema:
        holder = next(iter(parameter["content"].values())) if parameter.get("content") else parameter
        declared = holder.get("schema") or {"type": "string"}
        if text := parameter.get("description"):
            declared = {"allOf": [declared], "description": text}
        return request_schema(self.description, declared)

    def _segment(self, name: str, parameter: dict[str, Any]) -> str:
        schema, style = self._schema(parameter), parameter.get("style", "simple")
        spread = {"object"} if style == "simple" else {"object", "array"}
        if parameter.get("content") or (parameter.get("explode") and spread & set(types_of(schema))):
            raise Unsupported(_("The hub cannot write %s into a path in this style.") % name)
        lead = {"simple": "", "label": ".", "matrix": f";{name}="}[style]
        return f"{lead}{{{self._add(name, 'path', schema, required=True)}}}"

    def _query(self, name: str, parameter: dict[str, Any]) -> None:
        schema = self._schema(parameter)
        alias = self._add(name, "query", schema, parameter.get("required") is True)
        style = _style(parameter, schema)
        if self.takes_body or alias != name or style or "object" in types_of(schema):
            self._place(alias, "query", name, style)

    def _header(self, name: str, parameter: dict[str, Any]) -> None:
        try:
            check_header_name(name)
        except ValueError as reason:
            self.notes.append(str(reason))
            return
        schema = self._schema(parameter)
        if parameter.get("explode") and "object" in types_of(schema):
            self._cannot_send(f"header {name}", parameter)
        else:
            alias = self._add(name, "header", schema, parameter.get("required") is True)
            self._place(alias, "header", name, {"style": "json"} if parameter.get("content") else {})

    def _cannot_send(self, what: str, declared: dict[str, Any]) -> None:
        if declared.get("required") is True:
            raise Unsupported(_("It needs what the hub cannot send: %s.") % what)
        self.notes.append(_("Drafted without what the hub cannot send: %s.") % what)

    def _place(self, alias: str, place: str, name: str, style: dict[str, Any]) -> None:
        self.placements[alias] = {"in": place, **({"name": name} if name != alias else {}), **style}

    def _body(self, body: dict[str, Any]) -> None:
        offered = {_concrete(name): holder or {} for name, holder in (body.get("content") or {}).items()}
        usable = [name for name in offered if media.family(name) != "text" or name.startswith("text/")]
        if not usable:
            if offered:
                raise Unsupported(
                    _("Its body is %s; the hub writes JSON, forms, XML and text.") % ", ".join(offered)
                )
            return
        content_type = min(usable, key=lambda name: (_FAMILIES.index(media.family(name)), name != JSON))
        holder, family = offered[content_type], media.family(content_type)
        if family in ("json", "form"):
            schema = request_schema(self.description, holder.get("schema"))
        else:
            schema = {"type": "string", "description": f"The whole body, as {content_type}."}
        if schema.get("additionalProperties") is False and "properties" not in schema and not self.takes_body:
            return
        self.content_type = content_type
        if _is_only_fields(schema):
            self._fields(schema, (holder.get("encoding") or {}) if family == "form" else None)
        else:
            if text := brief(body.get("description")):
                schema = {"description": text} | schema
            self.body_argument = self._add("body", "body", schema, body.get("required") is True)

    def _fields(self, schema: Schema, encodings: dict[str, Any] | None) -> None:
        for name, inner in schema.get("properties", {}).items():
            alias = self._add(name, "body", inner, name in schema.get("required", []))
            style = {} if encodings is None else _form_style(encodings.get(name) or {}, inner)
            is_form_object = encodings is not None and "object" in types_of(inner)
            if not self.takes_body or alias != name or style or is_form_object:
                self._place(alias, "body", name, style)


def _concrete(content_type: str) -> str:
    return JSON if "*" in content_type and not content_type.startswith(("text/", "image/")) else content_type


def _is_only_fields(schema: Schema) -> bool:
    """Whether each field of the body can be an argument of its own."""
    properties, others = schema.get("properties", {}), schema.get("additionalProperties")
    declares_all = others is False or (bool(properties) and others is None)
    is_object = types_of(without_null(schema)) == ["object"] and "anyOf" not in schema
    return is_object and declares_all and set(schema.get("required", [])) <= set(properties)


def _style(declared: dict[str, Any], schema: Schema) -> dict[str, Any]:
    if declared.get("content"):
        return {"style": "json"}
    if types_of(schema) and not {"array", "object"} & set(types_of(schema)):
        return {}
    style = declared.get("style", "form")
    if style == "deepObject":
        return {"style": style}
    if declared.get("explode", style == "form"):
        return {}
    return {"explode": False} if style in ("form", "simple") else {"style": style}


def _form_style(encoding: dict[str, Any], schema: Schema) -> dict[str, Any]:
    """With no style given, the specification has an object in a form written as JSON."""
    if encoding.keys() & {"style", "explode"}:
        return _style(encoding, schema)
    as_json = media.family(encoding.get("contentType", "")) == "json"
    holds_objects = "object" in (*types_of(schema), *types_of(schema.get("items", {})))
    return {"style": "json"} if as_json or holds_objects else {}
