import asyncio
import threading
from decimal import Decimal
from uuid import uuid4

import asyncssh
import pytest
from pydantic import ValidationError

from integrations.connectors.base import Endpoint, Job, Login
from integrations.connectors.failures import Offline, Permanent, Unsendable
from integrations.connectors.files import watching
from integrations.connectors.files.connector import FileConnector
from integrations.connectors.files.folders import LocalFolder
from integrations.connectors.files.options import Settings, Watch, Write
from tests.connectors.sinks import MemorySink, listening
from tests.connectors.suite import SECRET, ConnectorSuite, steps_of

HOST_KEY, USER_KEY = (asyncssh.generate_private_key("ssh-ed25519") for _ in range(2))


class Accounts(asyncssh.SSHServer):
    def password_auth_supported(self):
        return True

    def validate_password(self, username, password):
        return password == SECRET


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    root = tmp_path_factory.mktemp("sftp")
    (root / "taken.json").write_text("{}")
    return root


@pytest.fixture(scope="module")
def server_port(served):
    async def start():
        return await asyncssh.listen(
            "127.0.0.1",
            0,
            server_factory=Accounts,
            server_host_keys=[HOST_KEY],
            authorized_client_keys=asyncssh.import_authorized_keys(USER_KEY.export_public_key().decode()),
            sftp_factory=lambda channel: asyncssh.SFTPServer(channel, chroot=bytes(served)),
        )

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(start())
    threading.Thread(target=loop.run_forever, daemon=True).start()
    yield server.get_port()
    loop.call_soon_threadsafe(server.close)
    loop.call_soon_threadsafe(loop.stop)


def connector_for(url, timeout=20, secret=SECRET, host_key=None):
    settings = Settings(host_key=HOST_KEY.get_fingerprint() if host_key is None else host_key)
    return FileConnector(Endpoint(url, timeout, settings, Login("password", secret, "hub")))


def request(arguments=None, **operation):
    return FileConnector.prepare(Job(Write(**operation), "application/json", arguments or {}), "", None)


class Place:
    def __init__(self, path, url):
        self.path, self.url, self.sink = path, url, MemorySink()

    def watched(self, **operation):
        quick = {"settle_seconds": 0.01, "poll_seconds": 0.01}
        return listening(connector_for(self.url), Watch(**quick | operation), self.sink)

    def drop(self, name, content):
        (self.path / ".draft").write_text(content)
        (self.path / ".draft").rename(self.path / name)

    def names(self, folder=""):
        return sorted(each.name for each in (self.path / folder).glob("*") if each.is_file())

    async def write(self, arguments=None, **operation):
        connector = connector_for(self.url)
        try:
            return await connector.send(request(arguments, **operation), "m1")
        finally:
            await connector.close()


@pytest.fixture
def local(settings, tmp_path):
    settings.CMS_FILE_ROOTS = [tmp_path]
    (tmp_path / "a b").mkdir()
    return Place(tmp_path / "a b", (tmp_path / "a b").as_uri())


@pytest.fixture(params=["local", "sftp"])
def place(request, local, served, server_port):
    if request.param == "local":
        return local
    (path := served / uuid4().hex).mkdir()
    return Place(path, f"sftp://127.0.0.1:{server_port}/{path.name}")


class TestSftp(ConnectorSuite):
    timeouts = (Offline,)  # the folder is looked at before anything is written

    def connector(self, port, timeout, secret):
        return connector_for(f"sftp://127.0.0.1:{port}/", timeout, secret)

    def good_request(self, connector):
        return request(path=f"{uuid4()}.json")

    def refused_request(self, connector):
        return request(path="taken.json")

    def assert_success(self, reply):
        assert reply.body["bytes"] == 2


@pytest.mark.parametrize("host_key", ["", USER_KEY.export_public_key().decode()], ids=["none", "another"])
async def test_an_unknown_host_key_is_refused_and_shown(server_port, host_key):
    with pytest.raises(Offline) as refusal:
        await steps_of(connector_for(f"sftp://127.0.0.1:{server_port}", host_key=host_key))
    assert HOST_KEY.get_fingerprint() in refusal.value.detail


async def test_a_private_key_signs_in_to_a_server_known_by_its_public_key(server_port):
    secret, host_key = USER_KEY.export_private_key().decode(), HOST_KEY.export_public_key().decode()
    connector = connector_for(f"sftp://127.0.0.1:{server_port}", secret=secret, host_key=host_key)
    assert await steps_of(connector) == ["connect and sign in", "open the folder"]
    await connector.close()


async def test_a_file_is_written_whole_and_never_over_another(place):
    reply = await place.write({"order": "007"}, path="out/{order}-{message_id}.json")
    assert reply.body == {"path": "out/007-m1.json", "bytes": 15}
    with pytest.raises(Permanent, match="exists"):
        await place.write({"a": 1}, path="out/007-m1.json")
    assert (place.path / "out/007-m1.json").read_text() == '{"order":"007"}'
    await place.write({"a": 1}, path="out/007-m1.json", replace=True)
    assert (place.names("out"), (place.path / "out/007-m1.json").read_text()) == (["007-m1.json"], '{"a":1}')


async def test_a_missing_folder_is_offline_and_is_not_made(place):
    place.path.rmdir()
    with pytest.raises(Offline):
        await place.write(path="a.json")
    with pytest.raises(Offline):
        async with place.watched():
            pass
    assert not place.path.exists()


def test_text_in_a_csv_cell_stays_text():
    rows = [{"=a": "=1+1", "b": -5}, {"=a": " @x", "b": "-5"}, {"=a": 'x,"y"', "b": Decimal("1E-8")}]
    written = request({"order": "01", "rows": rows}, path="a.csv")["text"]
    assert written.splitlines() == ["order,'=a,b", "01,'=1+1,-5", "01,' @x,-5", '01,"x,""y""",0.00000001']


def test_text_in_xml_stays_text():
    assert request({"a": "<b>"}, path="a.xml", root="order")["text"].endswith(
        "<order><a>&lt;b&gt;</a></order>"
    )


@pytest.mark.parametrize("name", ["../a", "a/b", "..", ".hidden", "a\\b", "a\n", "{message_id}", "a" * 300])
def test_an_argument_cannot_choose_a_file_elsewhere(name):
    with pytest.raises(Unsendable):
        request({"name": name}, path="out/{name}")


async def test_nothing_outside_the_folder_is_reached(local, tmp_path):
    with pytest.raises(ValueError, match="CMS_FILE_ROOTS"):
        FileConnector.check_url(tmp_path.parent.as_uri())
    with pytest.raises(ValidationError):
        Watch(folder="../other")
    (tmp_path / "other.csv").write_text("a\nsecret\n")
    (local.path / "link.csv").symlink_to(tmp_path / "other.csv")
    (local.path / "out").symlink_to(tmp_path)
    with pytest.raises(Permanent, match="leads out"):
        await local.write(path="out/a.json")
    async with local.watched() as until:
        local.drop("z.csv", "a\nopen\n")
        assert await until(lambda: local.names("archive")) == ["z.csv"]


async def test_rows_are_collected_and_a_file_dropped_twice_posts_nothing_twice(place):
    async with place.watched(pattern="*.csv") as until:
        for name in ("notes.txt", "~$a.csv", "a.csv.part", "A.CSV"):
            place.drop(name, "id,n\n01,1\n01,1\n")
        await until(lambda: place.names("archive"))
        place.drop("A.CSV", "id,n\n01,1\n01,1\n")
        await until(lambda: len(place.names("archive")) == 2)
    assert place.sink.contents == [{"id": "01", "n": "1"}] * 2
    assert [each.reason for each in place.sink.problems] == ["duplicate"]
    assert place.names() == ["a.csv.part", "notes.txt", "~$a.csv"]


async def test_by_default_only_data_files_are_taken(local):
    for name in ("stock.db", "old.xls", "z.csv"):
        local.drop(name, "id\na\n")
    async with local.watched() as until:
        await until(lambda: local.names("archive") and local.names("failed"))
    assert (local.names(), local.names("failed")) == (["stock.db"], ["old.xls"])


async def test_repeats_can_be_collected(local):
    async with local.watched(repeats="collect", with_source=True) as until:
        for count in (1, 2):
            local.drop("a.csv", "id\nx\n")
            await until(lambda count=count: len(local.names("archive")) == count)
    assert local.sink.contents == [{"file": "a.csv", "line": 2, "data": {"id": "x"}}] * 2


async def test_a_growing_file_is_taken_once_when_complete(local, monkeypatch):
    class Clock:
        now, looks = 0, 0

        def monotonic(self):
            self.looks += 1
            return self.now

    monkeypatch.setattr(watching, "time", clock := Clock())
    async with local.watched(settle_seconds=5) as until:
        for part in ("id\n", "a\nb", "c\n"):
            with (local.path / "a.csv").open("a") as file:
                file.write(part)
            for _ in range(2):
                looks = clock.looks
                await until(lambda looks=looks: clock.looks > looks + 1)
                clock.now += 2
        assert local.sink.stored == []
        clock.now += 2
        await until(lambda: local.names("archive"))
    assert local.sink.contents == [{"id": "a"}, {"id": "bc"}]


async def test_a_file_waits_for_its_marker(place):
    async with place.watched(ready_suffix=".done") as until:
        place.drop("a.csv", "id\na\n")
        place.drop("b.csv", "id\nb\n")
        place.drop("b.csv.done", "ok")
        await until(lambda: place.names("archive"))
    assert (place.sink.contents, place.names()) == ([{"id": "b"}], ["a.csv"])


async def test_a_bad_file_is_set_aside_and_can_be_fixed_and_dropped_again(place):
    async with place.watched() as until:
        place.drop("a.csv", "id,n\na,1\nb\n")
        await until(lambda: place.names("failed"))
        assert (
            place.sink.contents == []
            and "a.csv was set aside in failed/. Line 3" in place.sink.problems[0].detail
        )
        place.drop("a.csv", "id,n\na,1\nb,2\n")
        await until(lambda: place.names("archive"))
    assert len(place.sink.contents) == 2
    assert (place.path / "failed/a.csv").read_text() == "id,n\na,1\nb\n"


@pytest.mark.parametrize("commits", [0, 1, 2])
async def test_a_crash_in_the_middle_of_a_file_loses_and_doubles_nothing(place, commits):
    place.sink.fails_after = commits
    with pytest.raises(RuntimeError):
        async with place.watched() as until:
            place.drop("a.csv", "id\n" + "".join(f"r{n}\n" for n in range(2500)))
            await until(lambda: False)
    assert (len(place.sink.contents), place.names("archive")) == (commits * 1000, [])
    place.drop("a.csv", "id\nnext\n")
    async with place.watched() as until:
        await until(lambda: len(place.names("archive")) == 2)
    assert [row["id"] for row in place.sink.contents] == [*(f"r{n}" for n in range(2500)), "next"]


async def test_a_crash_before_archiving_posts_nothing_again(local):
    (local.path / "archive").touch()
    with pytest.raises(Offline):
        async with local.watched(repeats="collect") as until:
            local.drop("a.csv", "id\na\n")
            await until(lambda: False)
    (local.path / "archive").unlink()
    async with local.watched(repeats="collect") as until:
        await until(lambda: local.names("archive"))
    assert [each.content for each in local.sink.stored] == [{"id": "a"}]


async def test_an_unreadable_or_oddly_named_file_holds_up_no_other(local, monkeypatch):
    async def download(folder, path, copy, original=LocalFolder.download):
        if path.endswith("locked.csv"):  # no mode stops root, which runs the tests in CI
            raise PermissionError
        await original(folder, path, copy)

    monkeypatch.setattr(LocalFolder, "download", download)
    local.drop("locked.csv", "id\na\n")
    local.drop("pe\udce7a.csv", "id\nb\n")
    async with local.watched(with_source=True) as until:
        await until(lambda: local.names("archive") and local.names("failed"))
    assert local.sink.contents == [{"file": "pe?a.csv", "line": 2, "data": {"id": "b"}}]


async def test_a_file_that_grows_after_it_was_taken_is_reported(local):
    with (local.path / "a.csv").open("w", buffering=1) as file:

        class LateWriter(MemorySink):
            async def has(self, key):
                file.write("b\n")

        local.sink = LateWriter()
        file.write("id\na\n")
        async with local.watched() as until:
            await until(lambda: local.names("failed"))
    assert "went on growing" in local.sink.problems[0].detail
