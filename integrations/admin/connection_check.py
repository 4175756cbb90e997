"""The button "Test connection": the steps a connector takes to reach its system, and the one that failed."""

import asyncio
from dataclasses import dataclass, field

from asgiref.sync import async_to_sync
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from audit.log import record
from integrations.admin.base import actor_of
from integrations.connectors.base import Connector, Endpoint
from integrations.connectors.failures import Failure
from integrations.models import Connection
from integrations.secrecy.scan import Scanner

LONGEST_WAIT_SECONDS = 60  # a person is waiting, whatever the Connection's timeout


@dataclass
class Check:
    steps: list[str] = field(default_factory=list)  # with a failure, the last one is where it happened
    failure: str = ""


def check_connection(connection: Connection) -> Check:
    try:
        endpoint = connection.endpoint()
    except Failure as failure:
        return Check([_("Use the Outbound Credential")], failure.detail)
    return async_to_sync(_take_steps)(connection.connector, endpoint)


async def _take_steps(kind: type[Connector], endpoint: Endpoint) -> Check:
    check, connector = Check(), kind(endpoint)
    try:
        async with asyncio.timeout(LONGEST_WAIT_SECONDS):
            async for step in connector.check():
                check.steps.append(_(step))
    except Failure as failure:
        check.failure = failure.detail
    except TimeoutError:
        check.failure = _("There was no answer in %d seconds.") % LONGEST_WAIT_SECONDS
    except Exception as error:  # a driver's own error, whose text could hold anything
        check.failure = f"{type(error).__name__}: {error}"
    finally:
        await connector.close()
    secrets = [endpoint.login.secret if endpoint.login else "", *connector.session_secrets]
    check.failure = Scanner(secrets).clean_text(check.failure)
    return check


def check_response(request: HttpRequest, connection: Connection) -> HttpResponse:
    check = check_connection(connection)
    record(actor_of(request), "connection_tested", connection, f"{connection.url}: {check.failure or 'ok'}")
    return render(request, "hub/connection/check.html", {"check": check})


def problems_response(request: HttpRequest, problems: list[str]) -> HttpResponse:
    return render(request, "hub/problems.html", {"problems": problems})
