"""MQTT intake and a large CSV file, on a real `serve`: python -m benchmarks.listeners"""

import argparse
import time
from typing import Any

from benchmarks.harness import Installation, installation
from tests.connectors.mosquitto import running_broker
from tests.connectors.suite import SECRET
from tests.programs import eventually

COLUMNS = [{"name": "order"}, {"name": "kg", "type": "number"}, {"name": "due", "type": "date"}]


def configure(
    hub: Installation, connection: dict[str, Any], operation: dict[str, Any], forward: bool = False
) -> None:
    """What is forwarded stays in the queue of an inactive Delivery, so only the intake is measured."""
    collector = {
        "code": "IN",
        "connection": "source",
        "operation": operation,
        "forward_to": ["PLANT/OUT"] * forward,
    }
    delivery = {
        "code": "OUT",
        "connection": "out",
        "operation": {"path": "{message_id}.json"},
        "active": False,
    }
    application = {
        "code": "PLANT",
        "connections": [
            {"code": "source", **connection},
            {"code": "out", "kind": "file", "url": "file:out"},
        ],
        "interfaces": [{"code": "DATA", "collectors": [collector], "deliveries": [delivery]}],
    }
    hub.configure(
        {
            "pack": 1,
            "applications": [application],
            "credentials": [{"name": "login", "kind": "password", "username": "hub"}],
        }
    )


def configure_mqtt(hub: Installation, url: str, forward: bool = False, **operation: Any) -> None:
    connection = {"kind": "mqtt", "url": url, "credential": "login"}
    configure(hub, connection, {"topics": ["plant/+/count"], "payload_only": True, **operation}, forward)
    hub.manage("set_secret", "login", "--host", "127.0.0.1", input=SECRET)


def is_listening(hub: Installation) -> bool:
    return bool(hub.query("select 1 from integrations_collectorstate where listening_since is not null"))


def stored(hub: Installation) -> int:
    return hub.query("select coalesce(sum(messages), 0) from integrations_traffic")[0][0]


def mqtt(count: int, rate: int, forward: bool) -> str:
    with installation() as hub, running_broker(hub.folder) as broker, broker.peer() as peer:
        configure_mqtt(hub, broker.url, forward)
        server = hub.serve()
        eventually(lambda: is_listening(hub))
        began, cpu = time.monotonic(), server.cpu_seconds()
        for number in range(count):
            if not number % 20:
                time.sleep(max(0, began + number / rate - time.monotonic()))
            sent = peer.publish(f"plant/L{number % 10}/count", f'{{"n": {number}, "kg": 12.5}}', qos=1)
        sent.wait_for_publish(60)
        published = time.monotonic()
        eventually(lambda: stored(hub) >= count * (1 + forward), 60)
        ended, cpu = time.monotonic(), server.cpu_seconds() - cpu
        [(rows, distinct)] = hub.query(
            "select count(*), count(distinct payload) from integrations_message where origin = 'listener'"
        )
    return (
        f"MQTT, QoS 1{', forwarded' * forward}: {count / (ended - began):,.0f} a second "
        f"({count / (published - began):,.0f} offered), {count - distinct} lost, {rows - distinct} doubled, "
        f"{ended - published:.2f} s behind at the end, {cpu / count * 1e6:.0f} µs of processor each"
    )


def large_csv(rows: int) -> str:
    with installation() as hub:
        configure(
            hub,
            {"kind": "file", "url": "file:."},
            {"columns": COLUMNS, "settle_seconds": 0.1, "poll_seconds": 0.1},
        )
        server, folder = hub.serve(), hub.folder / "data" / "files"
        eventually(lambda: is_listening(hub))
        with (folder / ".draft").open("w", encoding="cp1252") as file:
            file.write("order;item;kg;due\n")
            file.writelines(
                f"{n:08};Peça {n % 977};{n % 500},{n % 10};{n % 28 + 1}.01.2027\n" for n in range(rows)
            )
        began, cpu, idle = time.monotonic(), server.cpu_seconds(), server.megabytes()
        (folder / ".draft").rename(folder / "large.csv")
        eventually((folder / "archive" / "large.csv").exists, 3600)
        seconds, cpu = time.monotonic() - began, server.cpu_seconds() - cpu
        assert stored(hub) == rows
        return (
            f"CSV, {rows:,} rows: {seconds:.1f} s ({rows / seconds:,.0f} a second, {cpu / rows * 1e6:.0f} "
            f"µs of processor each); memory {idle:.0f} MB before, {server.megabytes():.0f} MB at the peak"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=40_000, help="at most 65,000, the publisher's window")
    parser.add_argument("--rate", type=int, nargs="*", default=[2000, 100_000], help="offered a second")
    parser.add_argument("--rows", type=int, nargs="*", default=[100_000, 1_000_000])
    options = parser.parse_args()
    for rate in options.rate:
        for forward in (False, True):
            print(mqtt(options.messages, rate, forward), flush=True)
    for rows in options.rows:
        print(large_csv(rows), flush=True)


if __name__ == "__main__":
    main()
