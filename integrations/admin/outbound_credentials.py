import re
from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from integrations.admin.base import ConfigAdmin, ConfigForm
from integrations.admin.secret_fields import say_it_is_stored, secret_field
from integrations.models import OutboundCredential
from integrations.templatetags.hub import badge

Kind = OutboundCredential.Kind
KINDS_WITH: dict[str, list[Any]] = {
    "username": [Kind.BASIC, Kind.PASSWORD, Kind.OAUTH2, Kind.OAUTH2_CODE],
    "header": [Kind.HEADER],
    "token_url": [Kind.OAUTH2],
    "scope": [Kind.OAUTH2],
    "new_secret": [kind for kind in Kind if kind != Kind.CERTIFICATE],
    "new_pem": [Kind.CERTIFICATE],
}


class HostsField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> Any:
        return re.findall(r"[^\s,;]+", super().to_python(value).lower())  # type: ignore[union-attr]


class OutboundCredentialForm(ConfigForm):
    new_secret = secret_field(_("Secret"))
    new_pem = secret_field(_("Certificate and key (PEM)"), lines=True)
    hosts = HostsField(
        label=_("Hosts"),
        required=False,
        help_text=_("The secret is sent only to these. Write host or host:port, with commas between them."),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["new_secret"].strip = False  # type: ignore[attr-defined]
        if self.instance.secret:
            say_it_is_stored(self.fields[_secret_field(self.instance.kind)])

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        for name, kinds in KINDS_WITH.items():
            if data.get("kind") not in kinds:
                data[name] = ""
        stored = OutboundCredential.objects.filter(pk=self.instance.pk).first()
        if secret := data.get("new_secret") or data.get("new_pem"):
            self.instance.secret = secret
        elif stored and stored.secret and _goes_further(stored, data):
            # Or anyone who may edit it could learn the secret by sending it to a host of their own.
            text = _("Enter the secret again to change its kind or to send it somewhere new.")
            self.add_error(_secret_field(data.get("kind")), text)
        return data

    def place_error(self, name: str, problem: ValidationError) -> None:
        super().place_error(_secret_field(self.instance.kind) if name == "secret" else name, problem)


def _secret_field(kind: str | None) -> str:
    return "new_pem" if kind == Kind.CERTIFICATE else "new_secret"


def _goes_further(stored: OutboundCredential, data: dict[str, Any]) -> bool:
    new_hosts = set(data.get("hosts", ())) - set(stored.hosts)
    return bool(new_hosts) or any(data.get(name) != getattr(stored, name) for name in ("kind", "token_url"))


@admin.register(OutboundCredential)
class OutboundCredentialAdmin(ConfigAdmin):
    empty_icon = "lock"
    empty_state = _(
        "Add the password, token or certificate that a system asks for. Then pick it in a Connection."
    )
    form = OutboundCredentialForm
    fields = ["name", "kind", *KINDS_WITH, "hosts"]
    conditional_fields = {
        name: " || ".join(f"kind == '{kind}'" for kind in kinds) for name, kinds in KINDS_WITH.items()
    }
    list_display = ["name", "kind", "username", "host_list", "has_secret"]
    list_filter = ["kind"]
    search_fields = ["name", "username"]

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        if obj is None or self.has_change_permission(request, obj):
            return list(self.fields)
        return [
            "name",
            "kind",
            *(name for name in KINDS_WITH if getattr(obj, name, "")),
            "host_list",
            "has_secret",
        ]

    @admin.display(description=_("hosts"))
    def host_list(self, credential: OutboundCredential) -> str:
        return ", ".join(credential.hosts)

    @admin.display(description=_("secret"))
    def has_secret(self, credential: OutboundCredential) -> str:
        return badge(_("Stored"), "green") if credential.secret else badge(_("Missing"), "orange")
