"""A folder on an SFTP server. Each operation raises OSError, as a local one does."""

import asyncio
import errno
import os
import posixpath
import stat
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, BinaryIO, Self
from urllib.parse import unquote, urlsplit

import asyncssh

from integrations.connectors import outbound
from integrations.connectors.base import Endpoint
from integrations.connectors.failures import Offline
from integrations.connectors.files.folders import Folder, Stamp

_CHUNK = 1024 * 1024
_ERRNO = {
    **dict.fromkeys((asyncssh.FX_NO_SUCH_FILE, asyncssh.FX_NO_SUCH_PATH), errno.ENOENT),
    **dict.fromkeys((asyncssh.FX_NO_CONNECTION, asyncssh.FX_CONNECTION_LOST), errno.ECONNRESET),
    asyncssh.FX_PERMISSION_DENIED: errno.EACCES,
    asyncssh.FX_FILE_ALREADY_EXISTS: errno.EEXIST,
}


class _KnownHost(asyncssh.SSHClient):
    def __init__(self, expected: str) -> None:
        self.expected, self.offered = expected.split(), ""

    def validate_host_public_key(self, host: str, addr: str, port: int, key: asyncssh.SSHKey) -> bool:
        self.offered = key.get_fingerprint("sha256")
        return self.offered in self.expected or key.export_public_key().split()[1].decode() in self.expected


class SftpFolder(Folder):
    def __init__(self, connection: asyncssh.SSHClientConnection, client: Any, endpoint: Endpoint) -> None:
        self._connection, self._client, self._timeout = connection, client, endpoint.timeout
        path = unquote(urlsplit(endpoint.url).path)
        self._base = "." + path[2:] if path.startswith("/~") else path or "."

    @classmethod
    async def connect(cls, endpoint: Endpoint) -> Self:
        """Raises Offline. Uses none of this machine's own keys, agent or SSH settings."""
        url, login = urlsplit(endpoint.url), endpoint.login
        if not login:
            raise Offline("An SFTP Connection needs an Outbound Credential.")
        address, *_ = await outbound.resolve(url.hostname or "", endpoint.timeout)
        host = _KnownHost(endpoint.settings.host_key)
        is_key = "PRIVATE KEY-----" in login.secret
        connection = None
        try:
            async with asyncio.timeout(endpoint.timeout):
                connection = await asyncssh.connect(
                    address,
                    url.port or 22,
                    username=login.username,
                    password=None if is_key else login.secret,
                    client_keys=[asyncssh.import_private_key(login.secret)] if is_key else None,
                    client_factory=lambda: host,
                    known_hosts=([], [], []),
                    server_host_key_algs=_algorithms(host.expected),
                    x509_trusted_certs=None,
                    config=None,
                    agent_path=None,
                    gss_host=None,
                    keepalive_interval=30,
                )
                return cls(
                    connection, await connection.start_sftp_client(path_errors="backslashreplace"), endpoint
                )
        except asyncssh.HostKeyNotVerifiable:
            cause = (
                f"its key is {host.offered}. If that is the server's, give it as the Connection's host key"
            )
        except asyncssh.PermissionDenied:
            cause = f"it refused the sign-in of {login.username}"
        except asyncssh.KeyImportError:
            cause = "the secret is not an unencrypted private key"
        except (OSError, asyncssh.Error) as error:
            cause = outbound.describe(error)
        if connection:
            connection.abort()
        raise Offline(f"The SFTP server at {url.netloc} cannot be used: {cause}.")

    @asynccontextmanager
    async def _step(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(self._timeout):
                yield
        except TimeoutError:
            self._connection.abort()
            raise
        except asyncssh.SFTPError as error:
            raise OSError(_ERRNO.get(error.code, errno.EIO), error.reason) from None
        except asyncssh.Error as error:
            raise ConnectionError(error.reason) from None

    def _at(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self._base, path))

    async def files(self, folder: str) -> dict[str, Stamp]:
        async with self._step():
            entries = await self._client.readdir(self._at(folder))
        return {
            each.filename: Stamp(each.attrs.size or 0, each.attrs.mtime or 0)
            for each in entries
            if stat.S_ISREG(each.attrs.permissions or 0) and "/" not in each.filename
        }

    async def stamp(self, path: str) -> Stamp | None:
        try:
            async with self._step():
                facts = await self._client.lstat(self._at(path))
        except FileNotFoundError:
            return None
        return Stamp(facts.size or 0, facts.mtime or 0)

    async def reach(self) -> None:
        async with self._step():
            await self._client.stat(self._base)

    async def make(self, folder: str) -> None:
        async with self._step():
            if not await self._client.isdir(self._at(folder)):
                await self._client.makedirs(self._at(folder), exist_ok=True)

    async def download(self, path: str, copy: BinaryIO) -> None:
        async with self._step():
            file = await self._client.open(self._at(path), "rb")
        while True:
            async with self._step():
                if not (chunk := await file.read(_CHUNK)):
                    return await file.close()
            await asyncio.to_thread(copy.write, chunk)

    async def write(self, path: str, data: bytes) -> None:
        async with self._step():
            file = await self._client.open(self._at(path), "xb")
            await file.write(data)
            with suppress(asyncssh.SFTPOpUnsupported):
                await file.fsync()
            await file.close()

    async def move(self, path: str, target: str, replace: bool = False) -> None:
        # The protocol's rename refuses an existing name, but not every server's does, nor says why.
        overwrites = await self.stamp(target) is not None
        if overwrites and not replace:
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))
        async with self._step():
            await (self._client.posix_rename if overwrites else self._client.rename)(
                self._at(path), self._at(target)
            )

    async def remove(self, path: str) -> None:
        async with self._step():
            await self._client.remove(self._at(path))

    def is_closed(self) -> bool:
        return self._connection.is_closed()

    async def close(self) -> None:
        self._connection.abort()
        await self._connection.wait_closed()


def _algorithms(host_key: list[str]) -> Any:
    """A server has several keys: ask for the one that was given, when its type is known."""
    if "ssh-rsa" in host_key:
        return ["rsa-sha2-512", "rsa-sha2-256", "ssh-rsa"]
    named = [word for word in host_key if word.startswith(("ssh-ed", "ecdsa-sha2-"))]
    return named or [
        "ssh-ed25519",
        "ecdsa-sha2-nistp256",
        "ecdsa-sha2-nistp384",
        "ecdsa-sha2-nistp521",
        "rsa-sha2-512",
        "rsa-sha2-256",
        "ssh-rsa",
    ]
