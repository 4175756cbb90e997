from io import StringIO

import pytest
from cryptography.fernet import Fernet
from django.core.management import CommandError, call_command
from django.db import connection

from audit.models import AuditEntry
from integrations import installation
from integrations.models import ApiKey, Attempt, HubSettings, Message, OutboundCredential
from integrations.models.message import seal, unseal
from integrations.secrecy import rotation, vault
from integrations.secrecy.key_files import write_private
from tests import factories
from tests.message_rows import attempt, message

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def stored(monkeypatch):
    """Something in every encrypted column. The key file is put back afterwards."""
    monkeypatch.setattr(rotation, "BATCH", 2)
    installation.prepare()
    keys = vault.ENCRYPTION_KEY_FILE.read_text().strip()
    collector = factories.collector(factories.connection())
    factories.saved(OutboundCredential(name="erp", kind="bearer", secret="s3cret", hosts=["erp"]))
    factories.saved(HubSettings(ai_api_key="sk-local"))
    for number in range(5):
        sealed = message(collector, content=number, encrypted=True, prepared=seal("approved", True))
        attempt(sealed, "sent", "answered")
    message(collector, content="plain")
    yield factories.api_key().issued_secret
    write_private(vault.ENCRYPTION_KEY_FILE, keys)


def rotate_keys():
    call_command("rotate_keys", "--yes", stdout=StringIO())


def keep_only_the_newest_key():
    write_private(vault.ENCRYPTION_KEY_FILE, vault.ENCRYPTION_KEY_FILE.read_text().split()[0])


def assert_everything_opens(token):
    installation.prepare()
    assert (ApiKey.objects.get().secret, ApiKey.objects.get().digest) == (token, vault.digest(token))
    assert OutboundCredential.objects.get().secret == "s3cret"
    assert HubSettings.load().ai_api_key == "sk-local"
    assert [each.input for each in Message.objects.order_by("pk")] == [0, 1, 2, 3, 4, "plain"]
    assert {unseal(each.prepared, True) for each in Message.objects.filter(encrypted=True)} == {"approved"}
    assert {(unseal(each.request, True), unseal(each.reply, True)) for each in Attempt.objects.all()} == {
        ("sent", "answered")
    }


def test_everything_opens_with_the_new_key_alone(stored):
    old_key = vault.key_material()[0]
    rotate_keys()
    keep_only_the_newest_key()
    assert old_key not in vault.key_material()
    assert_everything_opens(stored)
    assert AuditEntry.objects.first().action == "keys_rotated"


def test_an_interrupted_rotation_loses_nothing_and_the_next_one_finishes(stored, monkeypatch):
    pauses = iter([None] * 4)
    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(rotation.time, "sleep", lambda seconds: next(pauses))
        rotate_keys()
    assert_everything_opens(stored)
    rotate_keys()
    keep_only_the_newest_key()
    assert_everything_opens(stored)


def test_a_value_committed_late_under_the_old_key_is_caught(monkeypatch):
    late, first = [seal("late", True)], Message.objects.earliest("pk")

    def commit_behind_the_rotation(seconds):
        if late and Message.objects.get(pk=first.pk).payload != first.payload:
            Message.objects.filter(pk=first.pk).update(payload=late.pop())

    monkeypatch.setattr(rotation.time, "sleep", commit_behind_the_rotation)
    rotate_keys()
    keep_only_the_newest_key()
    assert Message.objects.get(pk=first.pk).input == "late"


def test_a_running_process_takes_up_a_key_that_another_added():
    key = Fernet.generate_key()
    write_private(vault.ENCRYPTION_KEY_FILE, f"{key.decode()}\n{vault.key_material()[0]}")
    assert Fernet(key).decrypt(vault.encrypt("new")) == b"new"


def test_a_running_process_that_loses_its_key_file_makes_no_other():
    token = vault.encrypt("kept")
    vault.ENCRYPTION_KEY_FILE.unlink()
    assert vault.decrypt(token) == "kept"
    assert not vault.ENCRYPTION_KEY_FILE.exists()


def test_a_value_that_no_key_opens_is_reported_and_left():
    foreign = Fernet(Fernet.generate_key()).encrypt(b"1").decode()
    Message.objects.filter(pk=Message.objects.earliest("pk").pk).update(payload=foreign)
    with pytest.raises(CommandError, match=r"1 in integrations_message\.payload"):
        rotate_keys()
    assert Message.objects.earliest("pk").payload == foreign


def test_on_postgresql_it_asks_whether_the_keys_are_shared(monkeypatch):
    keys = vault.key_material()
    with monkeypatch.context() as patch, pytest.raises(CommandError, match="--yes"):
        patch.setattr(installation, "prepare", lambda: None)
        patch.setattr(connection, "vendor", "postgresql")
        call_command("rotate_keys")
    assert vault.key_material() == keys
