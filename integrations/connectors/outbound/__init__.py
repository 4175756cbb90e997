"""The fence around all outbound traffic: which addresses may be reached, and on what terms.

A driver connects to an address that `resolve` gave, not to the name, which could resolve elsewhere
a moment later. HTTP goes through `outbound.http`, or `outbound.httpx` for libraries built on httpx.
"""

import asyncio
import socket
import ssl
import tempfile
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Annotated, Any

from django.conf import settings
from pydantic import AfterValidator, Field

from integrations import exact_json
from integrations.connectors.base import MULTILINE
from integrations.connectors.failures import Offline

MAX_REPLY_BYTES = exact_json.MAX_BYTES

_NAT64 = ip_network("64:ff9b::/96")
# Cloud metadata services that are not on a link-local address.
_METADATA = {ip_address(each) for each in ("fd00:ec2::254", "fd20:ce::254", "100.100.100.200")}


def why_refused(address: str) -> str | None:
    """Judges one IP address. Private and loopback ones pass, since plants live there."""
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        ip = IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else ip.ipv4_mapped or ip
    if ip.is_link_local or ip in _METADATA:
        return f"{address} is a link-local or cloud metadata address"
    if ip.is_unspecified or ip.is_multicast:
        return f"{address} is not the address of one machine"
    allowed = settings.CMS_ALLOWED_NETWORKS
    if allowed and not any(ip in network for network in allowed):
        return f"{address} is outside CMS_ALLOWED_NETWORKS"
    return None


def permitted(host: str, addresses: Iterable[str]) -> list[str]:
    """Those of a host's addresses that may be reached, IPv4 first. Raises Offline if none may."""
    verdicts = {address: why_refused(address) for address in addresses}
    if passed := [address for address, reason in verdicts.items() if not reason]:
        return sorted(passed, key=lambda address: ":" in address)
    raise Offline(f"The hub may not connect to {host}: {'; '.join(map(str, verdicts.values()))}.")


def resolve_blocking(host: str) -> list[str]:
    """`resolve`, for a driver that already runs in a thread."""
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise Offline(f"The name {host} could not be resolved: {describe(error)}.") from None
    return permitted(host, (str(each[4][0]) for each in found))


async def resolve(host: str, timeout: float) -> list[str]:
    """The addresses of `host` that may be reached: at least one. Raises Offline."""
    try:
        ip_address(host)
    except ValueError:
        try:
            return await asyncio.wait_for(asyncio.to_thread(resolve_blocking, host), timeout)
        except TimeoutError:
            raise Offline(f"The name {host} was not resolved in time.") from None
    return permitted(host, [host])


def tls_context(ca_certificate: str = "", client_certificate: str = "") -> ssl.SSLContext:
    """Verifies the peer against the system's authorities and a private one. Reads files: use a thread."""
    context = ssl.create_default_context()
    try:
        if ca_certificate:
            context.load_verify_locations(cadata=ca_certificate)
        if client_certificate:
            with tempfile.NamedTemporaryFile("w") as file:  # owner-only; ssl takes a key from nothing else
                file.write(client_certificate)
                file.flush()
                context.load_cert_chain(file.name, password="")
    except ssl.SSLError as error:
        raise Offline(f"A certificate of this Connection cannot be used: {describe(error)}.") from None
    return context


def describe(error: BaseException) -> str:
    """A network error in a few words."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its TLS certificate is not trusted ({error.verify_message})"
    if isinstance(error, ssl.SSLError):
        return f"TLS failed ({getattr(error, 'reason', None) or error})"
    if isinstance(error, TimeoutError):
        return "it timed out"
    if isinstance(error, ConnectionRefusedError):
        return "the connection was refused"
    return getattr(error, "strerror", None) or str(error) or "the connection was closed"


def _check_authority(pem: str) -> Any:
    if "PRIVATE KEY" in pem:
        raise ValueError("Give the certificate alone: a private key is a secret.")
    try:
        if pem:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
    except (ssl.SSLError, TypeError):
        raise ValueError("Give the certificate as PEM, starting with -----BEGIN CERTIFICATE-----.") from None
    return pem


# A connector's setting: `ca_certificate: PrivateCa = ""`.
PrivateCa = Annotated[
    str,
    AfterValidator(_check_authority),
    Field(
        title="Private CA",
        description="The certificate, as PEM, of an authority to trust besides the system's own.",
        json_schema_extra=MULTILINE,
    ),
]
