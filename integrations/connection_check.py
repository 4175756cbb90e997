"""Testing a Connection: the steps that it takes to reach its system, and the one that failed."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from asgiref.sync import sync_to_async
from django.utils.translation import gettext_noop

from audit.log import Actor, record
from integrations.connectors import outbound
from integrations.connectors.failures import Failure, Offline
from integrations.models import Connection
from integrations.secrecy.scan import Scanner

LONGEST_WAIT_SECONDS = 60  # someone is waiting, whatever the Connection's timeout
_USUAL_PORTS = {
    "http": 80,
    "https": 443,
    "mqtt": 1883,
    "mqtts": 8883,
    "opc.tcp": 4840,
    "tcp": 502,
    "sftp": 22,
    "postgresql": 5432,
}


@dataclass
class Check:
    """In English, since it is also recorded and sent to agents. The screen translates each step."""

    steps: list[str] = field(default_factory=list)  # with a failure, the last one is where it happened
    failure: str = ""

    def audit(self, actor: Actor, connection: Connection) -> None:
        record(actor, "connection_tested", connection, f"{connection.url}: {self.failure or 'ok'}")


async def check_connection(connection: Connection) -> Check:
    try:
        endpoint = await sync_to_async(connection.endpoint)()  # it may load the credential
    except Failure as failure:
        return Check([gettext_noop("Use the Outbound Credential")], failure.detail)
    check, connector = Check(), connection.connector(endpoint)
    try:
        async with asyncio.timeout(LONGEST_WAIT_SECONDS):
            async for step in connector.check():
                check.steps.append(step)
    except Failure as failure:
        check.failure = failure.detail
    except TimeoutError:
        check.failure = f"There was no answer in {LONGEST_WAIT_SECONDS} seconds."
    except Exception as error:  # a driver's own error, whose text could hold anything
        check.failure = f"{type(error).__name__}: {error}"
    finally:
        await connector.close()
    secrets = [endpoint.login.secret if endpoint.login else "", *connector.session_secrets]
    check.failure = Scanner(secrets).clean_text(check.failure)
    return check


async def check_address(connection: Connection) -> Check:
    """Sends not one byte: a full check asks for a path, a WSDL or a client id, and any of those can act."""
    parts, timeout = urlsplit(connection.url), min(connection.timeout_seconds, LONGEST_WAIT_SECONDS)
    if not parts.hostname:
        return Check()
    check = Check([f"Resolve {parts.hostname}"])
    try:
        addresses = await outbound.resolve(parts.hostname, timeout)
        if port := parts.port or _USUAL_PORTS.get(parts.scheme):
            check.steps.append(f"Connect to port {port}")
            await asyncio.wait_for(_knock(addresses, port), timeout)
    except Offline as failure:
        check.failure = failure.detail
    except OSError as error:
        check.failure = f"{parts.netloc} could not be reached: {outbound.describe(error)}."
    return check


async def _knock(addresses: list[str], port: int) -> None:
    for address in addresses[:-1]:
        with suppress(OSError):
            return await _knock([address], port)
    _reader, writer = await asyncio.open_connection(addresses[-1], port)
    writer.close()
