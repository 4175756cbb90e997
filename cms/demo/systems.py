"""A simulated MES and ERP. They keep their data in memory, and listen on loopback only."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import unquote

from cms.demo.devices import STOCK

Answer = tuple[int, dict[str, Any]]

_STOCK_FIELDS = ("plant", "unit", "quantity")


class Plant:
    def __init__(self) -> None:
        self.orders: dict[str, dict[str, Any]] = {
            "WO-1001": {"order": "WO-1001", "quantity": 500, "line": "L1", "produced": 120}
        }
        self.receipts: list[dict[str, Any]] = []

    def answer(self, method: str, path: list[str], body: dict[str, Any]) -> Answer:
        match method, path:
            case "POST", ["mes", "orders"]:
                if body["order"] in self.orders:
                    return 200, {"accepted": False, "reason": f"Order {body['order']} already exists."}
                self.orders[body["order"]] = body | {"produced": 0}
                return 201, {"accepted": True, "order": body["order"]}
            case "GET", ["mes", "orders"]:
                return 200, {"orders": list(self.orders.values())}
            case _, ["mes", "orders", order, *_] if order not in self.orders:
                return 404, {"error": f"There is no order {order}."}
            case "GET", ["mes", "orders", order]:
                return 200, self.orders[order]
            case "POST", ["mes", "orders", order, "progress"]:
                self.orders[order]["produced"] = body["produced"]
                return 200, self.orders[order]
            case "GET", ["erp", "stock", material]:
                rows = [dict(zip(_STOCK_FIELDS, row[1:], strict=True)) for row in STOCK if row[0] == material]
                return 200, {"material": material, "stock": rows}
            case "GET", ["erp", "receipts"]:
                return 200, {"receipts": self.receipts}
            case "POST", ["erp", "receipts"]:
                self.receipts.append(body)
                return 201, {"document": f"{4900000000 + len(self.receipts)}"}
        return 404, {"error": "There is nothing at this address."}


@contextmanager
def mes_and_erp(port: int) -> Iterator[int]:
    plant = Plant()

    class Handler(BaseHTTPRequestHandler):
        def respond(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            path = [unquote(step) for step in self.path.partition("?")[0].strip("/").split("/")]
            try:
                status, reply = plant.answer(self.command, path, json.loads(body or "{}"))
            except (ValueError, KeyError, TypeError) as error:
                status, reply = 400, {"error": f"The request does not fit: {error!r}"}
            data = json.dumps(reply).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        do_GET = do_POST = respond

        def log_message(self, *args: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
