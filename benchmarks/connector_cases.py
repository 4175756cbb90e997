"""Each kind twice: as a tool, and as the least code that does the same with its driver."""

import http.client
import json
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

import psycopg
import requests
import zeep
from asyncua import sync, ua
from paho.mqtt import client as paho
from pymodbus.client import ModbusTcpClient

from integrations.connectors.http.login import basic
from tests.connectors.pi_simulator import Pi
from tests.connectors.suite import SECRET

HOST = "127.0.0.1"
NUMBER = {"n": 7}


@dataclass
class Case:
    name: str
    driver: str
    connection: dict[str, Any]
    operation: dict[str, Any]
    arguments: dict[str, Any]
    bare: Callable[[], Any]
    writes: bool = False


def cases(ports: dict[str, int], files: Path, stack: ExitStack) -> Iterator[Case]:
    yield from _web(ports, stack)
    yield from _sql(ports["postgresql"], files, stack)
    yield from _modbus(ports["modbus"], stack)
    yield from _opcua(ports["opcua"], stack)
    yield from _broker(ports["mqtt"], stack)

    def write_file() -> None:
        with (draft := files / "draft").open("w") as file:
            json.dump(NUMBER, file)
            file.flush()
            os.fsync(file)
        draft.rename(files / f"{uuid4()}.json")

    folder = {"kind": "file", "url": "file:."}
    yield Case("File write", "open, fsync", folder, {"path": "{message_id}.json"}, NUMBER, write_file, True)


def _web(ports: dict[str, int], stack: ExitStack) -> Iterator[Case]:
    def caller(kind: str, *request: Any) -> Callable[[], Any]:
        connection = stack.enter_context(closing(http.client.HTTPConnection(HOST, ports[kind])))

        def call() -> Any:
            connection.request(*request, headers={"Authorization": basic("hub", SECRET)})
            response = connection.getresponse()
            assert response.status == 200
            return json.load(response)

        return call

    def link(kind: str, path: str, **settings: str) -> dict[str, Any]:
        return {"kind": kind, "url": f"http://{HOST}:{ports[kind]}{path}", "credential": "basic"} | settings

    def service(kind: str, path: str) -> Any:
        session = stack.enter_context(requests.Session())
        session.auth, session.trust_env = ("hub", SECRET), False
        url = link(kind, path)["url"]
        client = zeep.Client(url, transport=zeep.Transport(session=session))
        return client.create_service(next(iter(client.wsdl.bindings)), url)

    post = caller("http", "POST", "/", json.dumps(NUMBER).encode())
    yield Case("HTTP POST", "http.client", link("http", ""), {"method": "POST"}, NUMBER, post, True)

    historian = Pi()
    historian.reset()
    value = caller("pi", "GET", "/piwebapi/streamsets/value?webId=" + historian.web_id(r"\\PI\flow"))
    flow = {"points": [{"name": "flow", "path": "flow"}]}
    yield Case("PI read", "http.client", link("pi", "/piwebapi", server="PI"), flow, NUMBER, value)

    lims, lot = service("soap", "/lims"), {"lot": "L1"}
    yield Case(
        "SOAP call",
        "zeep",
        link("soap", "/lims"),
        {"name": "Register"},
        lot,
        lambda: lims.Register(**lot),
        True,
    )

    function, material = "BAPI_MATERIAL_GET_DETAIL", {"MATERIAL": "000000000007511093"}
    bapi, sap = service("sap", "/zhub?sap-client=100")[function], link("sap", "/zhub", client="100")
    yield Case("SAP read", "zeep", sap, {"function": function}, material, lambda: bapi(**material))


def _sql(port: int, files: Path, stack: ExitStack) -> Iterator[Case]:
    url = f"postgresql://postgres@{HOST}:{port}/postgres"
    server = stack.enter_context(psycopg.connect(url, autocommit=True))
    file = stack.enter_context(closing(sqlite3.connect(files / "stock.db", isolation_level=None)))
    for database in (server, file):
        database.execute("create table stock (material int, plant int, quantity numeric)")
        database.execute("insert into stock values (7, 1, 10.5), (7, 2, 3), (8, 1, 0)")
    select = "select plant, quantity from stock where material = "
    update = "update stock set quantity = quantity + 1 where material = "
    link, lite = {"kind": "sql", "url": url}, {"kind": "sql", "url": "sqlite:///stock.db"}
    query, change = {"query": select + ":n"}, {"statement": update + ":n"}

    def on_server(sql: str) -> Any:
        return server.execute(sql + "%s", [7])

    yield Case("PostgreSQL query", "psycopg", link, query, NUMBER, lambda: on_server(select).fetchall())
    yield Case("PostgreSQL update", "psycopg", link, change, NUMBER, lambda: on_server(update), True)
    yield Case("SQLite query", "sqlite3", lite, query, NUMBER, lambda: file.execute(select + "7").fetchall())


def _modbus(port: int, stack: ExitStack) -> Iterator[Case]:
    client = stack.enter_context(ModbusTcpClient(HOST, port=port))
    link = {"kind": "modbus", "url": f"tcp://{HOST}:{port}"}
    points = {"points": [{"name": "n", "address": 100, "type": "int16"}]}

    def read() -> Any:
        return client.read_holding_registers(100).registers[0]

    def write() -> None:
        client.write_register(100, 7)
        assert read() == 7

    yield Case("Modbus read", "pymodbus", link, points, NUMBER, read)
    yield Case("Modbus write, read back", "pymodbus", link, points, NUMBER, write, True)


def _opcua(port: int, stack: ExitStack) -> Iterator[Case]:
    link = {"kind": "opcua", "url": f"opc.tcp://{HOST}:{port}"}
    node = stack.enter_context(sync.Client(link["url"], 30, watchdog_intervall=30)).get_node("ns=2;s=Count")
    nodes = {"nodes": [{"name": "n", "node": "ns=2;s=Count"}]}

    def write() -> None:
        node.write_value(ua.DataValue(ua.Variant(7, ua.VariantType.Int16)))
        assert node.read_value() == 7

    yield Case("OPC UA read", "asyncua", link, nodes, NUMBER, node.read_value)
    yield Case("OPC UA write, read back", "asyncua", link, nodes, NUMBER, write, True)


def _broker(port: int, stack: ExitStack) -> Iterator[Case]:
    client = paho.Client(paho.CallbackAPIVersion.VERSION2)
    client.username_pw_set("hub", SECRET)
    client.connect(HOST, port)
    client.loop_start()
    stack.callback(client.loop_stop)
    link = {"kind": "mqtt", "url": f"mqtt://{HOST}:{port}", "credential": "password"}
    command = {"group": "Plant", "node": "Cell", "metrics": [{"name": "n", "type": "Int16", "argument": "n"}]}

    def publish(topic: str, qos: int) -> Callable[[], Any]:
        return lambda: client.publish(topic, json.dumps(NUMBER), qos).wait_for_publish(30)

    yield Case("MQTT publish", "paho", link, {"topic": "plant/n"}, NUMBER, publish("plant/n", 1), True)
    spark = link | {"kind": "sparkplug"}
    yield Case(
        "Sparkplug command", "paho", spark, command, NUMBER, publish("spBv1.0/Plant/NCMD/Cell", 0), True
    )
