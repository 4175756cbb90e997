import re
from urllib.parse import urlsplit

from django.db import models
from django.utils.translation import gettext_lazy as _

from integrations.connectors.base import Login
from integrations.models.fields import EncryptedTextField, ExactJSONField, History, Problems, code_validator
from integrations.remote_tools import MIN_SECRET_LENGTH

_HOST = re.compile(r"([a-z0-9_.-]+|\[[0-9a-f:.]+\])(:\d{1,5})?")
_DEFAULT_PORTS = {"http": 80, "https": 443}


class OutboundCredential(models.Model):
    class Kind(models.TextChoices):
        BASIC = "basic", _("HTTP Basic")
        BEARER = "bearer", _("Bearer token")
        HEADER = "header", _("Key in a header")
        OAUTH2 = "oauth2", _("OAuth2 client credentials")
        OAUTH2_CODE = "oauth2_code", _("OAuth2 sign-in, for an MCP server")
        PASSWORD = "password", _("User and password")
        CERTIFICATE = "certificate", _("Client certificate")
        SIGNING = "signing", _("Signing secret")

    name = models.CharField(_("name"), max_length=64, unique=True, validators=[code_validator])
    kind = models.CharField(_("kind"), max_length=20, choices=Kind)
    username = models.CharField(_("user or client id"), max_length=200, blank=True)
    header = models.CharField(_("header name"), max_length=100, blank=True)
    token_url = models.CharField(_("token address"), max_length=500, blank=True)
    scope = models.CharField(_("scope"), max_length=500, blank=True)
    secret = EncryptedTextField(_("secret"), blank=True)
    hosts = ExactJSONField(
        _("hosts"),
        default=list,
        blank=True,
        help_text=_("The secret is sent only to these, each written as host or host:port."),
    )
    history = History(excluded_fields=["secret"])

    class Meta:
        verbose_name = _("Outbound Credential")
        verbose_name_plural = _("Outbound Credentials")
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        problems = Problems()
        named = (self.Kind.BASIC, self.Kind.PASSWORD, self.Kind.OAUTH2, self.Kind.OAUTH2_CODE)
        if self.kind in named and not self.username:
            problems.add("username", _("This kind of credential needs it."))
        if self.kind == self.Kind.HEADER and not re.fullmatch(r"[A-Za-z0-9_-]+", self.header):
            problems.add("header", _("Give the header's name, such as X-API-Key."))
        if self.kind == self.Kind.OAUTH2 and not re.fullmatch(r"https?://[^/@\s]+(/\S*)?", self.token_url):
            problems.add("token_url", _("Give an address such as https://login.example.com/token."))
        if self.kind in (self.Kind.BEARER, self.Kind.HEADER) and not self.secret.isprintable():
            problems.add("secret", _("It goes in a header, so it must be one line of text."))
        if self.kind == self.Kind.CERTIFICATE and self.secret and not _is_certificate_with_key(self.secret):
            problems.add("secret", _("Give the certificate and its unencrypted private key, both as PEM."))
        if self.kind == self.Kind.SIGNING and 0 < len(self.secret) < MIN_SECRET_LENGTH:
            problems.add("secret", _("Give at least %d random characters.") % MIN_SECRET_LENGTH)
        self.hosts = [host.strip().lower() for host in self.hosts]
        for host in self.hosts:
            if not _HOST.fullmatch(host):
                problems.add("hosts", _("%s is not a host or host:port.") % host)
        if self.secret and not self.hosts:
            problems.add("hosts", _("Name at least one host that the secret may be sent to."))
        problems.raise_any()

    def why_unusable(self, urls: list[str]) -> str | None:
        if not self.secret and self.kind != self.Kind.OAUTH2_CODE:  # a public client has none
            return f"The Outbound Credential {self.name} has no secret yet."
        for url in [*urls, self.token_url] if self.kind == self.Kind.OAUTH2 else urls:
            parts = urlsplit(url)
            host = f"[{parts.hostname}]" if ":" in (parts.hostname or "") else parts.hostname
            if not {host, f"{host}:{parts.port or _DEFAULT_PORTS.get(parts.scheme)}"} & set(self.hosts):
                return f"The Outbound Credential {self.name} may not be sent to {parts.netloc}."
        return None

    def as_login(self) -> Login:
        return Login(self.kind, self.secret, self.username, self.header, self.token_url, self.scope)


def _is_certificate_with_key(pem: str) -> bool:
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    try:
        key = load_pem_private_key(pem.encode(), password=None)
        return x509.load_pem_x509_certificate(pem.encode()).public_key() == key.public_key()
    except (ValueError, TypeError):
        return False
