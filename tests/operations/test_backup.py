from tests.operations.conftest import DataFolder

MESSAGES = "SELECT count(*) FROM integrations_message"
APPLICATIONS = "SELECT code, offline FROM integrations_application ORDER BY code"


def test_a_backup_is_made_and_restored_while_the_database_is_in_use(installed, tmp_path):
    backup = tmp_path / "backups/monday"
    with installed.open() as hub:
        hub.executescript("BEGIN IMMEDIATE; UPDATE integrations_application SET name = 'in the log'; COMMIT")
        assert "opens only with the keys" in installed.run("backup", backup)
        assert [(file.name, file.stat().st_mode & 0o777) for file in backup.parent.iterdir()] == [
            ("monday", 0o600)
        ]
        hub.execute("DELETE FROM integrations_message")
        hub.execute("UPDATE sqlite_sequence SET seq = 50 WHERE name = 'integrations_message'")

        assert "Set offline: MES." in installed.run("restore", backup)

        assert hub.execute(MESSAGES).fetchone() == (2,)
        assert hub.execute(APPLICATIONS).fetchall() == [("ERP", 0), ("MES", 1)]
        assert hub.execute("SELECT DISTINCT name FROM integrations_application").fetchall() == [
            ("in the log",)
        ]
        assert ("integrations_message", 50) in hub.execute("SELECT * FROM sqlite_sequence")
        assert hub.execute("PRAGMA integrity_check").fetchone() == ("ok",)
    with DataFolder(next(installed.path.glob("before-restore-*"))).open() as replaced:
        assert replaced.execute(MESSAGES).fetchone() == (0,)


def test_a_new_machine_needs_the_keys_as_well(installed, tmp_path):
    backup, keys, elsewhere = tmp_path / "monday", tmp_path / "keys", DataFolder(tmp_path / "elsewhere")
    installed.run("backup", backup, "--keys", keys)
    assert "encryption.key is missing" in elsewhere.run("restore", backup, fails=True)
    assert not elsewhere.database.exists()

    elsewhere.run("restore", backup, "--keys", keys, "--resume")

    read = "from integrations.models import *; print(Message.objects.get(encrypted=True).input)"
    assert elsewhere.python(read) == "sealed\n"
    with elsewhere.open() as hub:
        assert hub.execute(APPLICATIONS).fetchall() == [("ERP", 0), ("MES", 0)]
        assert "The hub is running" in elsewhere.run("restore", backup, "--keys", keys, fails=True)


def test_a_damaged_database_can_be_restored_and_a_damaged_backup_cannot(installed, tmp_path):
    sound, cut = installed.database.read_bytes(), tmp_path / "cut"
    cut.write_bytes(sound[: len(sound) // 2])
    assert "not a usable backup" in installed.run("restore", cut, fails=True)
    assert installed.database.read_bytes() == sound

    backup = installed.database.rename(tmp_path / "monday")
    installed.database.write_bytes(b"garbage" * 1000)
    installed.run("restore", backup)
    with installed.open() as hub:
        assert hub.execute(MESSAGES).fetchone() == (2,)


def test_a_backup_overwrites_neither_a_file_nor_other_keys(installed, tmp_path):
    (tmp_path / "encryption.key").write_text("another hub's")
    assert "exists already" in installed.run("backup", installed.database, fails=True)
    assert "holds keys" in installed.run("backup", tmp_path / "monday", "--keys", tmp_path, fails=True)
    assert (tmp_path / "encryption.key").read_text() == "another hub's"
