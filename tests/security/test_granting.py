from datetime import timedelta

import pytest
from django.contrib.auth.models import Permission, User
from django.core.exceptions import PermissionDenied
from django.utils import timezone

from audit.log import Actor
from integrations import editing
from integrations.models import ApiKey, McpToken, Role
from tests import factories

pytestmark = pytest.mark.django_db

MANAGING = [f"{verb}_{noun}" for verb in ("add", "change", "delete") for noun in ("role", "user", "mcptoken")]


def permissions(*codenames):
    return Permission.objects.filter(codename__in=codenames)


@pytest.fixture
def manager():
    """Manages access everywhere, and sees the messages of one Interface."""
    person = factories.user("manager", MANAGING)
    reader = factories.user("reader", ["view_message"], [factories.interface()])
    person.groups.add(*reader.groups.all())
    return Actor(person, "admin")


def token_for(owner):
    return McpToken(name="token", user=owner, expires_at=timezone.now() + timedelta(days=1))


def test_a_role_may_hold_what_its_author_holds(manager):
    related = {"permissions": permissions("view_message"), "interfaces": [factories.interface()]}
    editing.save(manager, Role(name="new"), related=related)
    assert Role.objects.get(name="new").permissions.count() == 1


def test_a_permission_is_not_granted_on_an_interface_where_it_is_not_held(manager):
    granted = {"permissions": permissions("view_message")}
    with pytest.raises(PermissionDenied, match="on all of these Interfaces"):
        editing.save(
            manager, Role(name="new"), related=granted | {"interfaces": [factories.interface("ERP")]}
        )
    own = Role.objects.get(name="reader")
    own.all_interfaces = True
    with pytest.raises(PermissionDenied, match="on all of these Interfaces"):
        editing.save(manager, own)


def test_nobody_adds_to_their_own_role(manager):
    with pytest.raises(PermissionDenied, match="copy"):
        wider = permissions(*MANAGING, "copy_secret")
        editing.save(manager, Role.objects.get(name="manager"), related={"permissions": wider})


def test_a_stronger_role_is_not_joined_emptied_or_deleted(manager):
    stronger = Role.objects.get(user=factories.user("stronger", ["copy_secret"]))
    with pytest.raises(PermissionDenied):
        editing.save(manager, manager.user, related={"groups": [stronger.group_ptr]})
    with pytest.raises(PermissionDenied):
        editing.save(manager, stronger, related={"permissions": []})
    with pytest.raises(PermissionDenied):
        editing.delete(manager, stronger)


@pytest.mark.parametrize("superuser", [True, False])
def test_a_stronger_user_is_not_taken_over(manager, superuser):
    stronger = User.objects.create_superuser("root") if superuser else factories.user("x", ["copy_secret"])
    with pytest.raises(PermissionDenied):
        editing.save(manager, token_for(stronger))
    with pytest.raises(PermissionDenied):
        editing.delete(manager, stronger)
    stronger.set_password("known to the manager")
    stronger.is_superuser = False
    with pytest.raises(PermissionDenied):
        editing.save(manager, stronger, related={"groups": []})


def test_only_a_superuser_makes_one(manager):
    with pytest.raises(PermissionDenied, match="superuser"):
        editing.save(manager, User(username="new", password="!", is_superuser=True))


def test_a_token_is_issued_for_a_weaker_user_and_anyones_is_revoked(manager):
    editing.save(manager, token_for(User.objects.get(username="reader")))
    editing.revoke(manager, factories.mcp_token(User.objects.create_superuser("root"), "of root"))
    assert McpToken.objects.get(name="of root").revoked_at


def test_a_key_reaches_only_its_authors_interfaces():
    mine, other = factories.interface(), factories.interface("ERP")
    actor = Actor(factories.user("keys", ["add_apikey"], [mine]), "admin")
    with pytest.raises(PermissionDenied):
        editing.save(actor, ApiKey(name="wide"), related={"interfaces": [mine, other]})
    assert not ApiKey.objects.exists()
