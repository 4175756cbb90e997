"""paho, with the few things it has no public way to do. requirements.txt pins its minor version for them."""

import socket
from collections import deque
from collections.abc import Callable
from typing import Any

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode


class Client(paho.Client):
    """Serves one socket, already connected through the fence, so it never sends a message again."""

    def __init__(self, connected: socket.socket, client_id: str, version: str, durable: bool) -> None:
        super().__init__(
            CallbackAPIVersion.VERSION2,
            client_id,
            clean_session=None if version == "5" else not durable,
            protocol=paho.MQTTv5 if version == "5" else paho.MQTTv311,
            reconnect_on_failure=False,
            manual_ack=True,
        )
        self.max_inflight_messages = 0  # the link applies the broker's own limit
        self.has_read_all = False
        self._connected_socket = connected
        self._pings: deque[Callable[[], None] | None] = deque()

    def ping(self, answered: Callable[[], None]) -> None:
        self._pings.append(answered)
        super()._send_pingreq()

    def shut(self) -> None:
        self._sock_close()
        self._connected_socket.close()

    def _create_socket(self) -> socket.socket:
        return self._connected_socket

    def _sock_recv(self, bufsize: int) -> bytes:
        try:
            return super()._sock_recv(bufsize)
        except BlockingIOError:
            self.has_read_all = True
            raise

    def _send_pingreq(self) -> MQTTErrorCode:
        self._pings.append(None)
        return super()._send_pingreq()

    def _handle_pingresp(self) -> MQTTErrorCode:
        if self._pings and (answered := self._pings.popleft()):
            answered()
        return super()._handle_pingresp()

    def _handle_pubrec(self) -> MQTTErrorCode:
        """paho passes over a refusal at QoS 2, and would then report the message as delivered."""
        packet: Any = self._in_packet["packet"]
        mid = int.from_bytes(packet[:2])
        if len(packet) > 2 and packet[2] >= 0x80 and mid in self._out_messages:
            reason = ReasonCode(PacketTypes.PUBREC, identifier=packet[2])
            return self._do_on_publish(mid, reason, Properties(PacketTypes.PUBREC))
        return super()._handle_pubrec()
