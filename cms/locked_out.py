from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render


def page(request: HttpRequest, *refused: Any) -> HttpResponse:
    """What django-axes answers with. Its own rendering would lack the admin's colours and styles."""
    return render(request, "hub/locked_out.html", admin.site.each_context(request), status=429)
