"""The OAuth2 sign-in of an `mcp` Connection. It is state, not configuration: no history, and no Pack."""

from datetime import timedelta
from hashlib import sha256
from typing import Any

from django.contrib.auth.models import User
from django.db import models, transaction
from django.utils import timezone

from audit.log import HUB, record
from integrations import exact_json
from integrations.connectors.base import Endpoint
from integrations.models.connection import Connection
from integrations.models.fields import EncryptedTextField


class OAuthGrant(models.Model):
    connection = models.OneToOneField(Connection, models.CASCADE, related_name="grant")
    given_for = models.CharField(max_length=64)
    given_by = models.CharField(max_length=150)
    given_at = models.DateTimeField(default=timezone.now)
    resource = models.TextField()
    refresh_url = models.TextField()
    access_token = EncryptedTextField()
    refresh_token = EncryptedTextField(blank=True)
    renew_at = models.DateTimeField(null=True)
    refreshes = models.PositiveIntegerField(default=0)
    turn_ends_at = models.DateTimeField(default=timezone.now)  # until then, one process is refreshing

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Sign-in of {self.connection}"

    @staticmethod
    def purpose(endpoint: Endpoint) -> str:
        """A Connection that is pointed elsewhere does not take its tokens along."""
        client_id = endpoint.login.username if endpoint.login else ""
        facts = [endpoint.url, client_id, endpoint.settings.oauth2.model_dump(exclude_defaults=True)]
        return sha256(exact_json.encode(facts)).hexdigest()

    @property
    def is_due(self) -> bool:
        return self.renew_at is not None and self.renew_at <= timezone.now()

    def take_turn(self, lease: timedelta) -> bool:
        now = timezone.now()
        return bool(self._as_read().filter(turn_ends_at__lte=now).update(turn_ends_at=now + lease))

    def give_up_turn(self) -> None:
        self._as_read().update(turn_ends_at=timezone.now())

    @transaction.atomic
    def refreshed(self, fields: dict[str, Any]) -> None:
        self._as_read().update(**fields, refreshes=self.refreshes + 1, turn_ends_at=timezone.now())
        _tell_the_scan()

    @transaction.atomic
    def lapse(self) -> None:
        if self._as_read().delete()[0]:
            record(HUB, "authorization_lapsed", self.connection, "The provider refused the refresh token.")
            _tell_the_scan()

    def _as_read(self) -> "models.QuerySet[OAuthGrant]":
        return OAuthGrant.objects.filter(pk=self.pk, refreshes=self.refreshes)


class OAuthSignIn(models.Model):
    """One that has begun: the user's browser is at the provider."""

    state = models.CharField(max_length=64, unique=True)  # its digest
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    connection = models.ForeignKey(Connection, models.CASCADE, related_name="+")
    details = EncryptedTextField()  # JSON, with the PKCE verifier
    begun_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Sign-in of {self.connection}, begun by {self.user}"


def _tell_the_scan() -> None:
    from integrations import revision  # which imports the models

    revision.bump()
