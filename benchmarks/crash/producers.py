"""One producer for each key, half over REST and half over MCP. Each repeats a call until it is accepted."""

import asyncio
import random
from typing import Any

import aiohttp

from benchmarks import plant

KEYS = 50
CONCURRENCY = 16
PLAIN, IDEMPOTENT, PERISHABLE = "PLAIN", "IDEMPOTENT", "PERISHABLE"


def delivery_of(number: int) -> str:
    """Each key's messages go through all three, which share an ordering group."""
    return {3: IDEMPOTENT, 6: IDEMPOTENT, 9: PERISHABLE}.get(number % 10, PLAIN)


def pack(destination_port: int) -> dict[str, Any]:
    shared = {
        "mode": "async",
        "ordering": "key",
        "ordering_key": "input.key",
        "ordering_group": "ledger",
        "retry": {"attempts": 1000, "first_delay_seconds": 0.05, "max_delay_seconds": 0.5},
        "parameters": [{"alias": name, "type": "integer", "required": True} for name in ("key", "number")],
    }
    own = {PLAIN: {}, IDEMPOTENT: {"idempotent": True}, PERISHABLE: {"expires_after_seconds": 5}}
    deliveries = [plant.delivery(0, code=code, **shared, **fields) for code, fields in own.items()]
    for delivery in deliveries:
        delivery["tool"]["name"] = delivery["code"].lower()
    result = plant.pack(f"http://127.0.0.1:{destination_port}", deliveries)
    result["applications"][0]["connections"][0] |= {"timeout_seconds": 3, "concurrency": CONCURRENCY}
    return result


class Producers:
    def __init__(self, urls: list[str], token: str) -> None:
        self.accepted: dict[tuple[int, int], str] = {}  # the message id, by key and number
        self.repeats = 0
        self.allowed = 0  # how many messages each may send so far
        self._urls, self._token = urls, token

    async def run(self, each: int) -> None:
        headers = {"Authorization": f"Bearer {self._token}", "MCP-Protocol-Version": "2025-11-25"}
        async with aiohttp.ClientSession(headers=headers) as self._session:
            await asyncio.gather(*(self._produce(key, each) for key in range(KEYS)))

    async def _produce(self, key: int, each: int) -> None:
        for number in range(each):
            while number >= self.allowed:  # noqa: ASYNC110 - another thread raises it
                await asyncio.sleep(0.05)
            while not (message_id := await self._call(key, number)):
                self.repeats += 1
                await asyncio.sleep(0.25)
            self.accepted[key, number] = message_id

    async def _call(self, key: int, number: int) -> str | None:
        url, code, once = random.choice(self._urls), delivery_of(number), f"{key}-{number}"
        arguments = {"key": key, "number": number}
        try:
            if key % 2:
                address = f"{url}/api/v1/applications/MES/deliveries/{code}"
                answer = await self._post(address, arguments, {"Idempotency-Key": once})
            else:
                call = {"name": code.lower(), "arguments": arguments | {"idempotency_key": once}}
                request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
                reply = await self._post(f"{url}/api/mcp/applications/MES", request, {})
                answer = reply.get("result", {}).get("structuredContent", {})
        except aiohttp.ClientError:
            return None
        return answer.get("message_id")

    async def _post(self, address: str, body: Any, headers: dict[str, str]) -> Any:
        async with self._session.post(address, json=body, headers=headers) as response:
            return await response.json()
