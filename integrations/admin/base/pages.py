"""Screens that are not the list or the form of one model."""

from collections.abc import Callable
from typing import Any, TypeVar

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase
from django.views.generic import TemplateView

PAGES: list[tuple[str, Callable[..., Any], str]] = []


class Page(TemplateView):
    """`permission` only opens the door: the page bounds its rows with `scope.visible`."""

    title: Any = ""
    permission: str | None  # None lets in everyone who can sign in

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if self.permission is not None and not request.user.has_perm(self.permission):
            raise PermissionDenied
        return super().dispatch(request, *args, **kwargs)

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return (
            admin.site.each_context(self.request) | {"title": self.title} | super().get_context_data(**kwargs)
        )


P = TypeVar("P", bound=type[Page])


def page(route: str, name: str) -> Callable[[P], P]:
    """Serves the class at /admin/`route`, as the URL name admin:`name`."""

    def register(view: P) -> P:
        PAGES.append((route, view.as_view(), name))
        return view

    return register
