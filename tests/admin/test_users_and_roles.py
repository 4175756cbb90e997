import pytest
from django.contrib.auth.models import Permission, User

from audit.models import AuditEntry
from integrations.models import Role
from tests import factories
from tests.admin.suite import ScreenSuite

PASSWORD = "a long and unusual phrase"


def ids(*codenames):
    return list(Permission.objects.filter(codename__in=codenames).values_list("pk", flat=True))


class TestUsers(ScreenSuite):
    model = User
    bounded_by_interface = False

    def make(self, interface, name):
        return factories.user(name, interfaces=[interface])

    def form(self, **fields):
        return {"username": "new", "is_active": "on", "is_staff": "on"} | fields

    def test_a_new_user_gets_a_password_and_a_role(self, client, rows):
        self.sign_in(client, "full")
        role = Role.objects.get(name="full")
        form = self.form(password1=PASSWORD, password2=PASSWORD, groups=[role.pk], is_superuser="on")
        client.post(self.screen.url("add"), form)
        new = User.objects.get(username="new")
        assert new.check_password(PASSWORD) and new.has_perm("auth.add_user") and not new.is_superuser
        assert new.password not in client.get(self.screen.url("change", new.pk)).text
        assert AuditEntry.objects.filter(action="created", target="new", actor="full").exists()

    @pytest.mark.parametrize(
        ("first", "second", "cause"),
        [("", "", "needs a password"), ("abc", "abc", "too short"), ("a", "b", "differ")],
    )
    def test_a_bad_password_is_refused(self, client, rows, first, second, cause):
        self.sign_in(client, "full")
        assert cause in client.post(self.screen.url("add"), self.form(password1=first, password2=second)).text

    def test_a_stronger_role_is_not_given_even_to_oneself(self, client, rows):
        stronger = factories.user("stronger", ["copy_secret"]).groups.get()
        self.sign_in(client, "full")
        me = User.objects.get(username="full")
        response = client.post(self.screen.url("change", me.pk), self.form(groups=[stronger.pk]))
        assert "has more rights than you" in response.text
        assert stronger not in me.groups.all()

    def test_a_superuser_opens_read_only(self, client, rows):
        root = User.objects.create_superuser("root")
        self.sign_in(client, "full")
        url = self.screen.url("change", root.pk)
        assert "password1" not in client.get(url).text
        assert client.post(url, self.form(password1=PASSWORD, password2=PASSWORD)).status_code == 403

    def test_nobody_locks_themselves_out(self, admin_client, admin_user):
        assert (
            admin_client.post(self.screen.url("change", admin_user.pk), {"username": "me"}).status_code == 302
        )
        assert admin_client.post(self.screen.url("delete", admin_user.pk), {"post": "yes"}).status_code == 403
        assert User.objects.filter(username="me", is_active=True, is_staff=True, is_superuser=True).exists()

    def test_the_list_is_not_filtered_by_password(self, admin_client):
        assert admin_client.get(self.url, {"password__startswith": "md5"}).status_code == 400


class TestRoles(ScreenSuite):
    model = Role
    bounded_by_interface = False

    def make(self, interface, name):
        return factories.saved(Role(name=name), interfaces=[interface])

    def test_a_role_gets_permissions_and_interfaces(self, admin_client, rows):
        form = {
            "name": "line",
            "interfaces": [self.inside.pk],
            "permissions": ids("view_message", "copy_secret"),
        }
        admin_client.post(self.screen.url("add"), form)
        role = Role.objects.get(name="line")
        assert (role.permissions.count(), role.interfaces.get()) == (2, self.inside)
        assert admin_client.get(self.screen.url("change", role.pk)).text.count(" checked>") == 3

    def test_history_and_the_audit_log_name_the_permissions(self, admin_client, rows):
        for codename in ("view_message", "copy_secret"):
            form = {"name": "line", "interfaces": [self.inside.pk], "permissions": ids(codename)}
            admin_client.post(self.screen.url("change", rows[0].pk), form)
        assert AuditEntry.objects.filter(action="rights_changed")[0].detail == "+copy_secret, -view_message"
        assert "Can view Message" in admin_client.get(self.screen.url("history", rows[0].pk)).text

    def test_a_permission_that_is_not_held_is_not_granted(self, client, rows):
        self.sign_in(client, "full")
        own = Role.objects.get(name="full")
        form = {"name": "full", "all_interfaces": "on", "permissions": ids(*self.permissions, "copy_secret")}
        assert "You do not hold the permission" in client.post(self.screen.url("change", own.pk), form).text
        assert not own.permissions.filter(codename="copy_secret").exists()

    def test_the_form_names_no_interface_to_someone_who_cannot_save_it(self, client, rows):
        self.sign_in(client, "partial")
        assert client.get(self.screen.url("add")).status_code == 403
