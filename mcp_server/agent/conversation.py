"""A conversation with a model, in either of OpenAI's APIs. The hub keeps it, and sends it whole each turn."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext_lazy as _

from integrations.ai.client import AiError, without_thoughts
from integrations.mcp_client.api import Function


@dataclass(frozen=True)
class Request:
    id: str
    name: str
    arguments: str


class Conversation(ABC):
    def __init__(
        self, client: Any, model: str, instructions: str, question: str, tools: list[Function]
    ) -> None:
        self._client, self._model, self._tools = client, model, tools
        self._items: list[dict[str, Any]] = [
            {"role": "system", "content": instructions},
            {"role": "user", "content": question},
        ]

    async def turn(self) -> tuple[str, list[Request]]:
        """What the model says, and the calls that it asks for."""
        try:
            text, requests = await self._turn()
            if not all(isinstance(part, str) for each in requests for part in vars(each).values()):
                raise TypeError
            return without_thoughts(text), requests
        except (AttributeError, LookupError, TypeError, ValueError):  # the package does not check a reply
            raise AiError(_("That is not an answer of this API. A base URL usually ends in /v1.")) from None

    @abstractmethod
    async def _turn(self) -> tuple[str, list[Request]]: ...

    @abstractmethod
    def answer(self, request: Request, output: str) -> None: ...


class ChatCompletions(Conversation):
    async def _turn(self) -> tuple[str, list[Request]]:
        tools = [tool.for_chat_completions for tool in self._tools]
        completion = await self._client.chat.completions.create(
            model=self._model, messages=self._items, tools=tools
        )
        message = completion.choices[0].message
        calls = message.tool_calls or []
        said = {"role": "assistant", "content": message.content}
        self._items.append(said | {"tool_calls": [call.to_dict(warnings=False) for call in calls]})
        requests = [Request(call.id, call.function.name, call.function.arguments) for call in calls]
        return message.content or message.refusal or "", requests

    def answer(self, request: Request, output: str) -> None:
        self._items.append({"role": "tool", "tool_call_id": request.id, "content": output})


class Responses(Conversation):
    async def _turn(self) -> tuple[str, list[Request]]:
        tools = [tool.for_responses for tool in self._tools]
        response = await self._client.responses.create(
            model=self._model, input=self._items, tools=tools, store=False
        )
        requests, text = [], response.output_text
        if text:
            self._items.append({"role": "assistant", "content": text})
        for item in response.output:  # without their ids, which would refer to what was not stored
            if item.type == "function_call":
                requests.append(Request(item.call_id, item.name, item.arguments))
                call = {"call_id": item.call_id, "name": item.name, "arguments": item.arguments}
                self._items.append({"type": "function_call", **call})
        return text, requests

    def answer(self, request: Request, output: str) -> None:
        self._items.append({"type": "function_call_output", "call_id": request.id, "output": output})


APIS: dict[str, type[Conversation]] = {"chat": ChatCompletions, "responses": Responses}
