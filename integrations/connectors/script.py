"""A tool that is a sandboxed Python script. See docs/connectors/script.md."""

from collections.abc import AsyncIterator
from functools import lru_cache
from typing import Any

from pydantic import Field, field_validator

from integrations.connectors import mcp_content
from integrations.connectors.base import MULTILINE, Connector, Job, Options, Request, Traits
from integrations.connectors.failures import Business, Offline, Permanent, Reply
from integrations.connectors.named_values import input_of
from integrations.sandbox import MAX_SECONDS, Limits, Script, ScriptError, content


@lru_cache(maxsize=1024)
def compiled(source: str) -> Script:
    return Script(source, content.HELPERS)


class ScriptSettings(Options):
    processor_seconds: float = Field(
        Limits.seconds, gt=0, le=MAX_SECONDS, title="Processor time (seconds)", description="For each run."
    )
    memory_mb: int = Field(Limits.megabytes, ge=8, le=1024, title="Memory (MiB)", description="For each run.")


class Operation(mcp_content.ToolOptions):
    script: str = Field(
        title="Script",
        description="Python. It is given arguments, caller and application, and returns the result.",
        min_length=1,
        json_schema_extra=MULTILINE,
    )

    @field_validator("script")
    @classmethod
    def _is_python(cls, source: str) -> str:
        compiled(source)
        return source


class ScriptConnector(Connector):
    label = "Script"
    schemes = ()
    example_url = ""
    Settings = ScriptSettings
    DeliveryOperation = CollectorOperation = Operation

    @classmethod
    def check_url(cls, url: str) -> None:
        if url:
            raise ValueError("A script runs inside the hub, so leave the address empty.")

    @classmethod
    def traits(cls, operation: Operation) -> Traits:
        return Traits(idempotent=True, read_only=True, mcp_content=True, needs_context=True)

    @classmethod
    def prepare(cls, job: Job, url: str, settings: Any) -> Request:
        names = {"caller": job.context.caller, "application": job.context.application}
        request = {"script": job.operation.script, "inputs": {"arguments": input_of(job)} | names}
        return (
            request | {"output_schema": job.operation.output_schema}
            if job.operation.output_schema
            else request
        )

    @property
    def limits(self) -> Limits:
        settings = self.endpoint.settings
        return Limits(min(settings.processor_seconds, self.endpoint.timeout), settings.memory_mb)

    async def send(self, request: Request, message_id: str) -> Reply:
        try:
            result = await compiled(request["script"]).run(
                request["inputs"], self.limits, content.tool_result
            )
        except ScriptError as error:
            failure = Business if error.raised else Permanent
            raise failure(str(error), Reply(mcp_content.error_result(error.raised or str(error)))) from None
        if problem := mcp_content.misfit(result, request.get("output_schema")):
            raise Permanent(problem)
        return Reply(result)

    async def check(self) -> AsyncIterator[str]:
        yield "Start the sandbox"
        try:
            await compiled("1").run({}, self.limits)
        except (ScriptError, OSError) as error:
            raise Offline(str(error)) from None
