"""Encryption at rest and credential digests. Both keys live in files, never in the database."""

import hashlib
import secrets
from functools import cache
from pathlib import Path

from cryptography.fernet import Fernet, MultiFernet
from django.conf import settings

from integrations.secrecy.key_files import read_or_create

ENCRYPTION_KEY_FILE: Path = settings.CMS_KEYS_DIR / "encryption.key"
# Apart from the encryption key, because a digest cannot be made again when that one is rotated.
DIGEST_KEY_FILE: Path = settings.CMS_KEYS_DIR / "digest.key"


@cache
def _encryption_keys() -> list[str]:
    """One key a line. The first encrypts; all of them decrypt."""
    return read_or_create(ENCRYPTION_KEY_FILE, lambda: Fernet.generate_key().decode()).split()


@cache
def _digest_key() -> str:
    return read_or_create(DIGEST_KEY_FILE, lambda: secrets.token_hex(32))


@cache
def _fernet() -> MultiFernet:
    return MultiFernet([Fernet(key) for key in _encryption_keys()])


def encrypt(text: str) -> str:
    return _fernet().encrypt(text.encode()).decode()


def decrypt(token: str) -> str:
    return _fernet().decrypt(token).decode()


def digest(secret: str) -> str:
    """Fast on purpose: what it digests is generated, with 190 random bits, and never a chosen password."""
    return hashlib.blake2b(secret.encode(), key=_digest_key().encode(), digest_size=32).hexdigest()


def key_material() -> list[str]:
    return [*_encryption_keys(), _digest_key(), settings.SECRET_KEY]
