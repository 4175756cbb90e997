"""Records who signs in and who fails to. django-axes does the throttling."""

from typing import Any

from axes.signals import user_locked_out
from django.contrib.auth.models import User
from django.contrib.auth.signals import user_logged_in, user_logged_out, user_login_failed
from django.dispatch import receiver
from django.http import HttpRequest

from audit.models import AuditEntry

UNKNOWN_USER = "(unknown user)"


@receiver(user_logged_in)
def _signed_in(request: HttpRequest, user: User, **kwargs: Any) -> None:
    _record(request, user.get_username(), "signed_in")


@receiver(user_logged_out)
def _signed_out(request: HttpRequest, user: User | None, **kwargs: Any) -> None:
    if user:
        _record(request, user.get_username(), "signed_out")


@receiver(user_login_failed)
def _failed(credentials: dict[str, Any], request: HttpRequest | None = None, **kwargs: Any) -> None:
    if request and not _was_turned_away(request):
        _record(request, _known(credentials.get("username")), "sign_in_failed")


@receiver(user_locked_out)
def _locked_out(request: HttpRequest, username: str | None, **kwargs: Any) -> None:
    if not _was_turned_away(request):
        _record(request, _known(username), "locked_out")


def _was_turned_away(request: HttpRequest) -> bool:
    """A try during a lockout checks no password, and is not worth a row that can never be deleted."""
    return getattr(request, "axes_locked_out", False) and not getattr(request, "axes_failures_since_start", 0)


def _known(name: str | None) -> str:
    """Any other name may be a password, typed in the wrong box."""
    return name if name and User.objects.filter(username=name).exists() else UNKNOWN_USER


def _record(request: HttpRequest, name: str, action: str) -> None:
    AuditEntry.objects.create(
        actor=name, via="admin", action=action, detail=request.META.get("REMOTE_ADDR", "")
    )
