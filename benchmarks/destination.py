"""Answers every POST with the same JSON, as cheaply as it can: `PORT [SECONDS to wait first]`.

A GET answers with the number of POSTs so far.
"""

import asyncio
import sys
from typing import Any

import httptools
import uvloop

REPLY = b'{"accepted":true,"order":"WO-1001","line":"L1"}'


def _response(body: bytes) -> bytes:
    return b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s" % (
        len(body),
        body,
    )


class Protocol(asyncio.Protocol):
    posts = 0

    def __init__(self, delay: float) -> None:
        self.delay, self.parser, self.response = delay, httptools.HttpRequestParser(self), _response(REPLY)

    def connection_made(self, transport: Any) -> None:
        self.transport = transport

    def data_received(self, data: bytes) -> None:
        self.parser.feed_data(data)

    def on_message_complete(self) -> None:
        if self.parser.get_method() == b"GET":
            self.transport.write(_response(b"%d" % Protocol.posts))
            return
        Protocol.posts += 1
        if self.delay:
            asyncio.get_running_loop().call_later(self.delay, self.transport.write, self.response)
        else:
            self.transport.write(self.response)
        if not self.parser.should_keep_alive() and not self.delay:
            self.transport.close()


async def main(port: str, delay: str = "0") -> None:
    loop = asyncio.get_running_loop()
    server = await loop.create_server(lambda: Protocol(float(delay)), "127.0.0.1", int(port), backlog=4096)
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(main(*sys.argv[1:]))
