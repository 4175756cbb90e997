"""The MCP SDK's own client, signed in to a hub."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.hub import authorization


@asynccontextmanager
async def official_client(url, credential, mode="auto"):
    async with client_with(url, {"Authorization": authorization(credential)}, mode) as client:
        yield client


@asynccontextmanager
async def client_with(url, headers, mode):
    http = httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60)
    async with http, Client(streamable_http_client(url, http_client=http), mode=mode) as client:
        yield client


def beside_the_browser(url, credential, talk):
    """On a thread of its own, since Playwright has this one's event loop."""

    async def run():
        async with official_client(url, credential) as client:
            return await talk(client)

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, run()).result()
