"""The producer API as OpenAPI describes it, for the page at /api/docs/."""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema, extend_schema_view
from rest_framework import serializers

from integrations.models import Status


class ResultSerializer(serializers.Serializer[Any]):
    message_id = serializers.UUIDField()
    status = serializers.ChoiceField(Status.values)
    situacao = serializers.CharField(help_text="The status in one English sentence.")
    reason = serializers.CharField(required=False)
    response = serializers.DictField(
        required=False, help_text="A synchronous Delivery's `status` and `body`."
    )


class MessageSerializer(ResultSerializer):
    attempts = serializers.IntegerField()
    created_at = serializers.DateTimeField()
    updated_at = serializers.DateTimeField()
    next_attempt_at = serializers.DateTimeField(required=False)
    expires_at = serializers.DateTimeField(required=False)


class ErrorSerializer(serializers.Serializer[Any]):
    error = serializers.CharField()
    message = serializers.CharField()


class Credentials(OpenApiAuthenticationExtension):
    target_class = "integrations.api.authentication.CatalogueAuthentication"
    name = ["apiKey", "inboundCredential"]

    def get_security_requirement(self, auto_schema: Any) -> Any:
        return [{name: []} for name in self.name]

    def get_security_definition(self, auto_schema: Any) -> Any:
        return [{"type": "http", "scheme": "bearer"}, {"type": "http", "scheme": "basic"}]


_ERRORS = {
    401: OpenApiResponse(ErrorSerializer, "No credential, or a bad one."),
    404: OpenApiResponse(ErrorSerializer, "It does not exist, or is out of this credential's reach."),
    503: OpenApiResponse(ErrorSerializer, "The hub's database is away."),
}
_CALL: dict[str, Any] = {
    "request": {"application/json": OpenApiTypes.OBJECT, "*/*": OpenApiTypes.STR},
    "parameters": [
        OpenApiParameter(
            "Idempotency-Key",
            location="header",
            description="A repeat with the same key and arguments gets the first result, and sends nothing.",
        )
    ],
    "responses": {
        200: OpenApiResponse(ResultSerializer, "Done."),
        202: OpenApiResponse(ResultSerializer, "Stored; it is queued or still being sent."),
        400: OpenApiResponse(ErrorSerializer, "The body breaks the input contract. Nothing was stored."),
        409: OpenApiResponse(ErrorSerializer, "Writes are frozen, or the key was used with other arguments."),
        413: OpenApiResponse(ErrorSerializer, "The body is over 10 MB."),
        422: OpenApiResponse(ResultSerializer, "Stored, and refused by a rule or cancelled."),
        502: OpenApiResponse(ResultSerializer, "Stored and tried, and it failed: see `reason`."),
        **_ERRORS,
    },
}

delivery = extend_schema_view(
    post=extend_schema(
        operation_id="deliver",
        summary="Send data through a Delivery",
        description="The body is the arguments as JSON or, if it has no contract, the finished body.",
        **_CALL,
    )
)
collector = extend_schema_view(
    post=extend_schema(
        operation_id="collect",
        summary="Run a Collector",
        description="Its Dynamic API URL. The content goes to its destinations, never to the caller.",
        **_CALL,
    )
)
message = extend_schema_view(
    get=extend_schema(
        operation_id="get_message",
        summary="Follow a message that this credential sent",
        responses={200: MessageSerializer, **_ERRORS},
    )
)
