"""A real `serve`, killed in the middle of its intake."""

import json
import signal

from benchmarks.harness import installation
from benchmarks.listeners import configure, configure_mqtt, is_listening, stored
from tests.connectors.mosquitto import running_broker
from tests.programs import eventually


def numbers(hub, origin):
    rows = hub.query(f"select payload from integrations_message where origin = '{origin}' order by id")
    return [int(json.loads(payload)["n"]) for (payload,) in rows]


def test_a_file_goes_on_from_the_next_row():
    rows = 20_000
    with installation() as hub:
        configure(
            hub, {"kind": "file", "url": "file:."}, {"settle_seconds": 0.1, "poll_seconds": 0.1}, forward=True
        )
        folder = hub.folder / "data" / "files"
        (folder / "a.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(rows)))
        server = hub.serve()
        eventually(lambda: stored(hub))
        server.stop(signal.SIGKILL)
        assert stored(hub) < 2 * rows and not (folder / "archive").exists()
        hub.serve()
        eventually((folder / "archive" / "a.csv").exists, 90)
        assert numbers(hub, "listener") == numbers(hub, "forward") == list(range(rows))


def test_in_a_cluster_one_process_listens_and_another_takes_over_with_nothing_lost(postgres):
    with (
        installation(DATABASE_URL=postgres.new_database()) as hub,
        running_broker(hub.folder) as broker,
        broker.peer() as peer,
    ):
        configure_mqtt(hub, broker.url, forward=True, unique_by="payload.n")
        server = hub.serve()
        eventually(lambda: is_listening(hub))
        version = hub.query("select version from integrations_collectorstate")
        hub.worker()
        eventually(lambda: len(hub.query("select 1 from procrastinate_workers")) == 2)
        for number in range(200):
            peer.publish("plant/L1/count", json.dumps({"n": number}), qos=1)
            if number == 100:
                eventually(lambda: stored(hub))
                assert hub.query("select version from integrations_collectorstate") == version
                server.stop(signal.SIGKILL)
        eventually(lambda: 199 in numbers(hub, "listener"), 60)
        assert numbers(hub, "listener") == numbers(hub, "forward") == list(range(200))
