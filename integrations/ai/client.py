"""The one way to the AI of Settings: any server that speaks OpenAI's Chat Completions."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

from django.utils.translation import gettext_lazy as _

from integrations.language import filled
from integrations.models import HubSettings

if TYPE_CHECKING:
    from openai import AsyncOpenAI

TIMEOUT_SECONDS = 60.0  # the package's own is ten minutes, and a person is waiting
CONNECT_SECONDS = 5.0
MAX_ANSWER_TOKENS = 2000  # a reasoning model spends most of them before it writes
_NO_KEY = "none"  # without one, the package would send the OPENAI_API_KEY of the hub's environment
_THOUGHTS = re.compile(r"<think>.*?(</think>|\Z)", re.DOTALL)


class AiError(Exception):
    """Its text is lazy: for a screen in its language, and for the Audit Log in English."""


def why_unconfigured(hub: HubSettings) -> Any:
    if hub.ai_base_url and hub.ai_model:
        return None
    return _("No AI is configured. Give its base URL and model under Settings › AI.")


@asynccontextmanager
async def connect(hub: HubSettings) -> AsyncIterator["AsyncOpenAI"]:
    """Whatever goes wrong with the AI inside the block comes out as an AiError."""
    if reason := why_unconfigured(hub):
        raise AiError(reason)
    import openai

    from integrations.connectors.outbound.httpx import fenced_client

    try:
        async with openai.AsyncOpenAI(
            base_url=hub.ai_base_url,
            api_key=hub.ai_api_key or _NO_KEY,
            timeout=openai.Timeout(TIMEOUT_SECONDS, connect=CONNECT_SECONDS),
            max_retries=0,
            http_client=fenced_client(CONNECT_SECONDS),
        ) as client:
            yield client
    except (openai.APITimeoutError, TimeoutError):
        raise AiError(_("The AI did not answer in time.")) from None
    except openai.APIConnectionError as error:
        raise AiError(filled(_("The AI cannot be reached: %s"), error.__cause__ or error)) from None
    except openai.AuthenticationError:  # its text often quotes a part of the key
        raise AiError(_("The AI refused the API key.")) from None
    except openai.APIStatusError as error:
        said = str(error.body.get("message", "")) if isinstance(error.body, dict) else ""
        said = said.replace(hub.ai_api_key, "***") if hub.ai_api_key else said
        text = _("The AI answered with HTTP %(status)s. %(said)s")
        raise AiError(filled(text, {"status": error.status_code, "said": said[:300]})) from None


def without_thoughts(text: str) -> str:
    return _THOUGHTS.sub("", text).strip()


def ask(hub: HubSettings, instructions: str, question: str) -> str:
    """For a view: it blocks."""
    return asyncio.run(_ask(hub, instructions, question))


async def _ask(hub: HubSettings, instructions: str, question: str) -> str:
    async with connect(hub) as client, asyncio.timeout(TIMEOUT_SECONDS):
        try:
            completion = await client.chat.completions.create(
                model=hub.ai_model,
                messages=[{"role": "system", "content": instructions}, {"role": "user", "content": question}],
                max_completion_tokens=MAX_ANSWER_TOKENS,
            )
            answer = without_thoughts(completion.choices[0].message.content or "")
        except (AttributeError, LookupError, TypeError, ValueError):  # the package does not check a reply
            raise AiError(_("That is not a chat completion. A base URL usually ends in /v1.")) from None
    if not answer:
        raise AiError(_("The AI's answer was empty."))
    return answer
