import asyncio
import socket
from urllib.parse import urlsplit

from integrations.connectors import outbound
from integrations.connectors.base import Endpoint
from integrations.connectors.failures import Offline


def broker_of(url: str) -> tuple[str, int]:
    parts = urlsplit(url)
    return parts.hostname or "", parts.port or (8883 if parts.scheme == "mqtts" else 1883)


async def connect(endpoint: Endpoint) -> socket.socket:
    """Through the fence, and with TLS if the address asks for it. Raises Offline."""
    (host, port), is_secure = broker_of(endpoint.url), urlsplit(endpoint.url).scheme == "mqtts"

    def reach(address: str, timeout: float) -> socket.socket:
        tls = is_secure and outbound.tls_context(endpoint.settings.ca_certificate, endpoint.certificate)
        plain = socket.create_connection((address, port), timeout)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return tls.wrap_socket(plain, server_hostname=host) if tls else plain

    if endpoint.certificate and not is_secure:
        raise Offline("A client certificate needs an mqtts:// address.")
    addresses = await outbound.resolve(host, endpoint.timeout)
    causes = []
    for address in addresses:
        try:
            return await asyncio.to_thread(reach, address, endpoint.timeout / len(addresses))
        except OSError as error:
            causes.append(outbound.describe(error))
    raise Offline(f"The broker at {host}:{port} cannot be reached: {causes[0]}.")
