"""The button "Test connection"."""

from asgiref.sync import async_to_sync
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from integrations.admin.base import actor_of
from integrations.connection_check import check_connection
from integrations.models import Connection


def check_response(request: HttpRequest, connection: Connection) -> HttpResponse:
    check = async_to_sync(check_connection)(connection)
    check.audit(actor_of(request), connection)
    return render(request, "hub/connection/check.html", {"check": check})


def problems_response(request: HttpRequest, problems: list[str]) -> HttpResponse:
    return render(request, "hub/problems.html", {"problems": problems})
