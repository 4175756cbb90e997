"""Signs in to a server, and trusts no certificate but the one whose fingerprint the operator gave."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import suppress
from hashlib import sha256
from typing import Any

import asyncua
from asyncua import ua
from asyncua.crypto import security_policies
from cryptography import x509
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from integrations.connectors import outbound
from integrations.connectors.base import Endpoint
from integrations.connectors.failures import Offline

_MODES = {"sign": ua.MessageSecurityMode.Sign, "encrypt": ua.MessageSecurityMode.SignAndEncrypt}
_KEEP_ALIVE_SECONDS = 10
_HINTS = {
    "BadUserAccessDenied": " Check the Outbound Credential.",
    "BadSecurityChecksFailed": " Does it trust the client certificate?",
    "BadCertificateUntrusted": " Add the client certificate to those it trusts.",
}

logging.getLogger("asyncua").setLevel(logging.CRITICAL + 1)  # what it would log becomes a Failure


class Client(asyncua.Client):
    """It never reconnects by itself: whoever finds it lost makes another."""

    def __init__(self, endpoint: Endpoint, host: str, port: int) -> None:
        super().__init__(endpoint.url, endpoint.timeout, _KEEP_ALIVE_SECONDS, auto_reconnect=False)
        self.endpoint, self.host, self.port = endpoint, host, port
        self.name = self.description = "Integration CMS"
        self.application_uri = self.product_uri = "urn:integration-cms"
        self.session_timeout = 60_000  # a PLC has few sessions, and a lost one is kept this long
        self.max_messagesize = outbound.MAX_REPLY_BYTES
        if endpoint.login:
            self.set_user(endpoint.login.username)
            self.set_password(endpoint.login.secret)

    @property
    def is_alive(self) -> bool:
        transport = self.uaclient.protocol and self.uaclient.protocol.transport
        return self.state.value == "connected" and bool(transport and not transport.is_closing())

    async def sign_in(self, deadline: float) -> AsyncIterator[str]:
        """Yields each step's name before taking it. Raises Offline."""
        try:
            yield "connect"
            async with asyncio.timeout_at(deadline):
                offers = await self.connect_and_get_server_endpoints()
            yield "agree on security"
            self._secure(offers)
            yield "sign in"
            async with asyncio.timeout_at(deadline):
                await self.connect()
        except TimeoutError:
            raise Offline(f"{self.host}:{self.port} gave no answer in time.") from None
        except ua.UaStatusCodeError as error:
            name = ua.StatusCode(error.code).name
            raise Offline(
                f"{self.host}:{self.port} refused the session: {name}.{_HINTS.get(name, '')}"
            ) from None
        except (OSError, ua.UaError) as error:
            raise Offline(f"No session with {self.host}:{self.port}: {outbound.describe(error)}.") from None

    async def connect_socket(self) -> None:
        *firsts, last = await outbound.resolve(self.host, self.endpoint.timeout)
        for address in firsts:
            with suppress(OSError):
                return await self.uaclient.connect_socket(address, self.port)
        await self.uaclient.connect_socket(last, self.port)

    async def activate_session(self, *args: Any, **kwargs: Any) -> Any:
        """Where the password is sent. Left alone, asyncua gives it in the clear to a server that asks."""
        settings = self.endpoint.settings
        if self.endpoint.login and not settings.allow_plain_password:
            protection = self.server_policy(ua.UserTokenType.UserName).SecurityPolicyUri
            is_plain = protection == security_policies.SecurityPolicyNone.URI
            if is_plain and self.security_policy.Mode != _MODES["encrypt"]:
                raise Offline(
                    "The server wants the password unprotected. Give the Connection a client certificate, "
                    "or set allow_plain_password."
                )
            self._trusted(self.security_policy.peer_certificate)
        return await super().activate_session(*args, **kwargs)

    async def hang_up(self) -> None:
        protocol = self.uaclient.protocol
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(min(self.endpoint.timeout, 1)):
                    await self.disconnect()
        finally:
            if protocol and protocol.transport:  # asyncua leaves it open once it thinks it lost
                protocol.transport.abort()

    def _secure(self, offers: list[ua.EndpointDescription]) -> None:
        settings, pem = self.endpoint.settings, self.endpoint.certificate.encode()
        security = settings.security or ("encrypt" if pem else "none")
        policy = getattr(
            security_policies, f"SecurityPolicy{'None' if security == 'none' else settings.policy}"
        )
        mode = _MODES.get(security, ua.MessageSecurityMode.None_)
        try:
            offer = self.find_endpoint(offers, mode, policy.URI)
        except ua.UaError:
            offered = ", ".join(
                sorted({_named(each.SecurityMode, each.SecurityPolicyUri) for each in offers})
            )
            raise Offline(
                f"The server does not offer {_named(mode, policy.URI)}. It offers: {offered}."
            ) from None
        if security == "none":
            return
        if not pem:
            raise Offline(f"The security `{security}` needs a client certificate on the Connection.")
        own, *issuers = x509.load_pem_x509_certificates(pem)
        self.application_uri = _application_uri(own)
        key = load_pem_private_key(
            pem, password=None, unsafe_skip_rsa_key_validation=True
        )  # checked when saved
        self.security_policy = policy(
            self._trusted(offer.ServerCertificate), own, key, mode, host_cert_chain=issuers
        )
        self.uaclient.set_security(self.security_policy)

    def _trusted(self, chain: bytes | None) -> x509.Certificate:
        if not chain:
            raise Offline("The server has no certificate to prove who it is.")
        leaf = chain[: int.from_bytes(chain[2:4]) + 4]  # its issuers may follow it
        fingerprint = sha256(leaf).hexdigest()
        if fingerprint != self.endpoint.settings.server_fingerprint:
            raise Offline(
                f"The server's certificate is not trusted. Its SHA-256 fingerprint is {fingerprint}: "
                "if the server itself shows the same, enter it as the Connection's server_fingerprint."
            )
        return x509.load_der_x509_certificate(leaf)


def _named(mode: ua.MessageSecurityMode, policy_uri: str) -> str:
    security = next((name for name, each in _MODES.items() if each == mode), None)
    return (
        f"{security} with {policy_uri.rpartition('#')[2].replace('_', '')}" if security else "security none"
    )


def _application_uri(certificate: x509.Certificate) -> str:
    """A server refuses a client whose stated URI is not the one in its certificate."""
    with suppress(x509.ExtensionNotFound, IndexError):
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        return names.get_values_for_type(x509.UniformResourceIdentifier)[0]
    raise Offline("An OPC UA client certificate needs a URI among its subject alternative names.")
