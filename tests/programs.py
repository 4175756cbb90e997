"""System programs that some tests need, and polling. A missing program skips the test, by name."""

import asyncio
import os
import shutil
import socket
import time
from glob import glob

import pytest

_DEBIAN_PLACES = ["/usr/sbin", *sorted(glob("/usr/lib/postgresql/*/bin"), reverse=True)]


def program(name):
    found = shutil.which(name, path=os.pathsep.join([*_DEBIAN_PLACES, os.environ["PATH"]]))
    return found or pytest.skip(f"{name} is not installed")


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def eventually(look, seconds=30):
    """Polls until `look` returns something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.03)
    return found


async def soon(look, seconds=30):
    """`eventually`, for code on an event loop."""
    async with asyncio.timeout(seconds):
        while not (found := look()):  # noqa: ASYNC110 - what it waits for may be on another thread
            await asyncio.sleep(0.01)
    return found


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
