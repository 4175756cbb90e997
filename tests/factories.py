"""Configuration for tests, made the way the product makes it."""

from datetime import timedelta

from django.contrib.auth.models import Permission, User
from django.utils import timezone

from audit.log import TERMINAL
from integrations import editing
from integrations.models import (
    ApiKey,
    Application,
    Collector,
    Connection,
    Delivery,
    Interface,
    McpToken,
    Role,
)


def saved(instance, **related):
    editing.save(TERMINAL, instance, related=related)
    return instance


def interface(application="MES", code="ORDERS"):
    owner = Application.objects.filter(code=application).first() or saved(Application(code=application))
    return Interface.objects.filter(application=owner, code=code).first() or saved(
        Interface(application=owner, code=code)
    )


def connection(url="http://127.0.0.1:9", application="MES", code="api", kind="http", **fields):
    owner = interface(application).application
    return saved(Connection(application=owner, code=code, kind=kind, url=url, **fields))


def _definition(model, link, code, within, tool, fields):
    definition = model(
        interface=interface(link.application.code, within), connection=link, code=code, **fields
    )
    if tool:
        definition.exposed = definition.equipment_write_confirmed = True
        definition.tool_description = definition.tool_description or f"Does {code}."
        definition.tool_limit_per_minute = definition.tool_limit_per_minute or 100_000
    return saved(definition)


def delivery(link, code="CREATE_ORDER", *, within="ORDERS", tool=False, **fields):
    defaults = {
        "operation": {"method": "POST", "path": "/orders"},
        "parameters": [{"alias": "order", "required": True}],
    }
    return _definition(Delivery, link, code, within, tool, defaults | fields)


def collector(link, code="GET_ORDER", *, within="ORDERS", tool=False, **fields):
    defaults = {
        "operation": {"method": "GET", "path": "/orders/{order}"},
        "parameters": [{"alias": "order", "required": True}],
    }
    return _definition(Collector, link, code, within, tool, defaults | fields)


def api_key(name="agent", interfaces=None, access="both", model=ApiKey, **fields):
    """Its secret is `issued_secret`. It reaches every Interface there is, unless told otherwise."""
    reach = Interface.objects.all() if interfaces is None else interfaces
    return saved(model(name=name, access=access, **fields), interfaces=reach)


def user(name="ana", permissions=(), interfaces=None):
    """A staff user whose password is their name, with one Role of the same name."""
    role = saved(
        Role(name=name, all_interfaces=interfaces is None),
        interfaces=interfaces or [],
        permissions=Permission.objects.filter(codename__in=permissions),
    )
    person = User.objects.create_user(name, password=name, is_staff=True)
    person.groups.add(role)
    return person


def mcp_token(owner, name="token", access="both"):
    return saved(
        McpToken(name=name, user=owner, access=access, expires_at=timezone.now() + timedelta(days=1))
    )
