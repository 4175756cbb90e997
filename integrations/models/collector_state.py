import secrets

from django.db import models

from integrations.models.definition import Definition
from integrations.models.fields import EncryptedTextField


def new_name() -> str:
    return f"cms{secrets.token_hex(10)}"  # every MQTT broker takes a client id of 23 letters and digits


class CollectorState(models.Model):
    """What a Collector remembers between runs, and how its listener is doing. It is not configuration."""

    definition = models.OneToOneField(Definition, models.CASCADE, primary_key=True, related_name="state")
    name = models.CharField(max_length=23, default=new_name)
    value = EncryptedTextField(default="{}")  # JSON; a cursor can hold a part of encrypted content
    version = models.BigIntegerField(default=0)  # a commit names the one it started from

    listening_since = models.DateTimeField(null=True)
    offline_since = models.DateTimeField(null=True)
    offline_detail = models.TextField(blank=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"State of {self.definition}"
