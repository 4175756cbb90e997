"""A signed-in user who meets a dead end keeps the menu."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views import defaults


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    text = _("It was deleted, the address is wrong, or your Role does not cover it.")
    page = _in_the_admin(request, 404, symbol="search_off", title=_("Not found"), text=text)
    return page or defaults.page_not_found(request, exception)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    text = _("Your Role does not allow this.")
    page = _in_the_admin(request, 403, symbol="lock", title=_("No access"), text=text)
    return page or defaults.permission_denied(request, exception)


def _in_the_admin(request: HttpRequest, status: int, **context: Any) -> HttpResponse | None:
    if not (hasattr(request, "user") and admin.site.has_permission(request)):
        return None
    return render(request, "hub/dead_end.html", admin.site.each_context(request) | context, status=status)
