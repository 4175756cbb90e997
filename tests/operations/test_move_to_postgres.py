import shutil

DESCRIBE = """
from django.contrib.auth.models import User
from integrations import installation
from integrations.models import *
from tests import factories
installation.prepare()
print([(m.uid, m.input, m.status, m.created_at, m.has_turn) for m in Message.objects.order_by("pk")])
print(list(Attempt.objects.values_list()), list(Definition.history.values_list()))
print(ApiKey.objects.get().secret, sorted(User.objects.get().get_all_permissions()))
print(factories.api_key("next").pk, factories.interface("WMS").pk)
"""


def test_a_stopped_hub_moves_whole_and_only_into_an_empty_database(installed, postgres, tmp_path):
    url = postgres.new_database()
    twin = type(installed)(shutil.copytree(installed.path, tmp_path / "twin"))
    with installed.open():
        assert "The hub is running" in installed.run("move_to_postgres", DATABASE_URL=url, fails=True)

    assert " 2  integrations_message\n" in installed.run("move_to_postgres", DATABASE_URL=url)

    moved = installed.python(DESCRIBE, DATABASE_URL=url)
    assert moved == twin.python(DESCRIBE)
    assert "7615917337495251231" in moved
    assert moved.endswith("\n3 3\n")  # the deleted key's id, which its messages name, is not given out again
    assert not installed.database.exists()
    assert "already in use" in twin.run("move_to_postgres", DATABASE_URL=url, fails=True)
    assert twin.database.exists()
