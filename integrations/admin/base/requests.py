from typing import cast

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpRequest
from django.utils.translation import gettext as _

from audit.log import Actor


def user_of(request: HttpRequest) -> User:
    """The admin site has already turned away anyone who is not signed in."""
    return cast(User, request.user)


def actor_of(request: HttpRequest) -> Actor:
    return Actor(user_of(request), "admin")


def public_url(request: HttpRequest, path: str) -> str:
    """The address by which others reach `path`."""
    return (settings.CMS_PUBLIC_URL or f"{request.scheme}://{request.get_host()}") + path


def refusal_text(refusal: ValidationError | PermissionDenied) -> str:
    if isinstance(refusal, ValidationError):
        return " ".join(refusal.messages)
    return str(refusal) or _("Your Role does not allow this.")
