"""The first OAuth2 sign-in of a Connection: the authorisation code flow with PKCE. Both halves block."""

import secrets
from base64 import urlsafe_b64encode
from collections.abc import Mapping
from datetime import timedelta
from hashlib import sha256
from urllib.parse import urlencode

from asgiref.sync import async_to_sync
from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from audit.log import Actor, record
from integrations import editing, exact_json, revision
from integrations.connectors.base import Endpoint
from integrations.connectors.failures import Failure, Offline
from integrations.mcp_client.errors import WrongConfiguration
from integrations.mcp_client.options import SIGN_IN
from integrations.mcp_client.tokens import error_code, request_tokens
from integrations.models import Connection, OAuthGrant, OAuthSignIn
from integrations.secrecy import vault

PERMISSION = "integrations.change_connection"
LIFETIME = timedelta(minutes=10)


class SignInFailed(Failure):
    """What the browser brought back cannot be used."""


def signs_in(connection: Connection) -> bool:
    return (
        connection.kind == "mcp"
        and connection.credential is not None
        and connection.credential.kind == SIGN_IN
    )


def grant_of(connection: Connection) -> OAuthGrant | None:
    """Its sign-in, if that still counts."""
    grant = OAuthGrant.objects.filter(connection=connection.pk or 0).first()
    if grant is None or (grant.is_due and not grant.refresh_token):
        return None
    try:
        return grant if grant.given_for == OAuthGrant.purpose(connection.endpoint()) else None
    except Offline:
        return None


def begin(user: User, connection: Connection, redirect_uri: str) -> str:
    """The provider's page, to send the browser to. Raises a Failure."""
    from integrations.mcp_client.provider import find_provider

    editing.authorise(Actor(user, "admin"), PERMISSION, connection)
    endpoint, credential = _endpoint(connection), connection.credential
    assert credential
    provider = async_to_sync(find_provider)(endpoint, credential)
    state, verifier = secrets.token_urlsafe(32), secrets.token_urlsafe(64)
    query = {
        "resource": provider.resource,
        **endpoint.settings.oauth2.extra_parameters,
        "response_type": "code",
        "client_id": credential.username,
        "redirect_uri": redirect_uri,
        "scope": provider.scope,
        "state": state,
        "code_challenge": urlsafe_b64encode(sha256(verifier.encode()).digest()).decode().rstrip("="),
        "code_challenge_method": "S256",
    }
    details = vars(provider) | {
        "resource": query["resource"],
        "redirect_uri": redirect_uri,
        "verifier": verifier,
        "given_for": OAuthGrant.purpose(endpoint),
    }
    OAuthSignIn.objects.filter(begun_at__lt=timezone.now() - LIFETIME).delete()
    OAuthSignIn.objects.create(
        state=vault.digest(state), user=user, connection=connection, details=exact_json.dumps(details)
    )
    url = provider.authorization_url
    return (
        url + ("&" if "?" in url else "?") + urlencode({name: text for name, text in query.items() if text})
    )


def take(user: User, state: str) -> OAuthSignIn:
    """The sign-in that this user began, once. Raises SignInFailed."""
    theirs = OAuthSignIn.objects.filter(state=vault.digest(state), user=user)
    begun = theirs.filter(begun_at__gte=timezone.now() - LIFETIME).first()
    if begun is None or not theirs.delete()[0]:
        raise SignInFailed(
            _("This sign-in has expired, was used already, or is someone else's. Begin again.")
        )
    return begun


def finish(begun: OAuthSignIn, answer: Mapping[str, str]) -> None:
    """`answer` is the query of the redirect. Raises a Failure."""
    connection, actor, details = begun.connection, Actor(begun.user, "admin"), exact_json.loads(begun.details)
    editing.authorise(actor, PERMISSION, connection)
    endpoint = _endpoint(connection)
    if details["given_for"] != OAuthGrant.purpose(endpoint):
        raise SignInFailed(_("The Connection was changed during the sign-in. Begin again."))
    expected = details["issuer"]
    if expected and answer.get("iss", "" if details["names_itself"] else expected) != expected:
        raise SignInFailed(_("The answer came from another provider than the one that was asked."))
    if not answer.get("code"):
        raise SignInFailed(_("The provider gave no access (%s).") % (error_code(answer.get("error")) or "-"))
    assert connection.credential
    if reason := connection.credential.why_unusable([details["token_url"]]):
        raise WrongConfiguration(reason)
    form = {"grant_type": "authorization_code", "code": answer["code"], "code_verifier": details["verifier"]}
    form |= {name: details[name] for name in ("redirect_uri", "resource")}
    tokens = async_to_sync(request_tokens)(endpoint, details["token_url"], form)
    kept = {name: details[name] for name in ("given_for", "refresh_url", "resource")}
    with transaction.atomic():
        OAuthGrant.objects.filter(connection=connection).delete()
        OAuthGrant.objects.create(connection=connection, given_by=actor.name, **kept, **tokens)
        record(actor, "connection_authorized", connection, details["token_url"])
        revision.bump()


@transaction.atomic
def forget(actor: Actor, connection: Connection) -> None:
    editing.authorise(actor, PERMISSION, connection)
    OAuthGrant.objects.filter(connection=connection).delete()
    record(actor, "authorization_forgotten", connection)
    revision.bump()


def _endpoint(connection: Connection) -> Endpoint:
    if not signs_in(connection):
        raise WrongConfiguration("the Connection needs an Outbound Credential for an OAuth2 sign-in.")
    try:
        return connection.endpoint()
    except Offline as failure:
        raise WrongConfiguration(failure.detail) from None
