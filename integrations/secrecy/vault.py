"""Encryption at rest and credential digests. Both keys live in files, never in the database."""

import hashlib
import secrets
from contextlib import suppress
from functools import cache
from pathlib import Path

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from integrations.secrecy.key_files import read_or_create, write_private

ENCRYPTION_KEY_FILE: Path = settings.CMS_KEYS_DIR / "encryption.key"
# Apart from the encryption key, because a digest cannot be made again when that one is rotated.
DIGEST_KEY_FILE: Path = settings.CMS_KEYS_DIR / "digest.key"
TOKEN_PREFIX = "gAAAAA"  # how all encrypted text begins


class _Keyring:
    """One key a line. The first encrypts; all of them decrypt."""

    def __init__(self, text: str, version: tuple[int, int] | None = None) -> None:
        self.version = version
        self.keys = text.split()
        self.fernet = MultiFernet([Fernet(key) for key in self.keys])


_loaded: _Keyring | None = None


def _keyring() -> _Keyring:
    """Follows the file, so that a running hub takes up a rotated key at once."""
    global _loaded
    if _loaded is None:
        _loaded = _Keyring(read_or_create(ENCRYPTION_KEY_FILE, lambda: Fernet.generate_key().decode()))
    with suppress(OSError, ValueError):  # a file lost or spoilt since the start leaves the known keys in use
        status = ENCRYPTION_KEY_FILE.stat()
        if (version := (status.st_mtime_ns, status.st_size)) != _loaded.version:
            _loaded = _Keyring(ENCRYPTION_KEY_FILE.read_text(), version)
    return _loaded


@cache
def _digest_key() -> str:
    return read_or_create(DIGEST_KEY_FILE, lambda: secrets.token_hex(32))


def encrypt(text: str) -> str:
    return _keyring().fernet.encrypt(text.encode()).decode()


def decrypt(token: str) -> str:
    return _keyring().fernet.decrypt(token).decode()


def digest(secret: str) -> str:
    """Fast on purpose: what it digests is generated, with 190 random bits, and never a chosen password."""
    return _digest(secret, _digest_key())


def _digest(secret: str, key: str) -> str:
    return hashlib.blake2b(secret.encode(), key=key.encode(), digest_size=32).hexdigest()


def key_material() -> list[str]:
    return [*_keyring().keys, _digest_key(), settings.SECRET_KEY]


def add_encryption_key() -> Fernet:
    """Puts a new key first. The earlier ones stay, for what they encrypted and for older backups."""
    key = Fernet.generate_key().decode()
    write_private(ENCRYPTION_KEY_FILE, "\n".join([key, *_keyring().keys]))
    return Fernet(key)


def make_proof() -> str:
    """Kept in the database, to tell later whether a keys folder is its own."""
    return encrypt(digest(""))


def check_proof(proof: str, folder: Path, advice: str) -> None:
    encryption_file, digest_file = folder / ENCRYPTION_KEY_FILE.name, folder / DIGEST_KEY_FILE.name
    for path in (encryption_file, digest_file):
        if not path.exists():
            raise ImproperlyConfigured(f"{path} is missing. {advice}")
    wrong = encryption_file
    with suppress(InvalidToken, ValueError):
        expected = _Keyring(encryption_file.read_text()).fernet.decrypt(proof).decode()
        wrong = digest_file
        if expected == _digest("", digest_file.read_text().strip()):
            return
    raise ImproperlyConfigured(f"{wrong} is not the key of this database. {advice}")
