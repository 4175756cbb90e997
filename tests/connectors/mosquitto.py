"""A real broker on loopback: a plain port, and a TLS port that demands a client certificate."""

import getpass
import queue
import subprocess
from contextlib import contextmanager

import trustme
from paho.mqtt import client as paho

from tests.connectors.suite import SECRET
from tests.programs import eventually, free_port, is_listening, program

CONFIGURATION = """
user {user}
password_file {folder}/passwords
acl_file {folder}/acl
set_tcp_nodelay true
max_packet_size 1000000
listener {port} 127.0.0.1
listener {tls_port} 127.0.0.1
cafile {folder}/ca.pem
certfile {folder}/server.pem
keyfile {folder}/server.pem
require_certificate true
"""


class Mosquitto:
    """The user `hub` may use plant/# and spBv1.0/#, and nothing else."""

    def __init__(self, folder):
        self.folder, self.port, self.tls_port = folder, free_port(), free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.authority = trustme.CA()
        self.authority.cert_pem.write_to_path(folder / "ca.pem")
        self.authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(
            folder / "server.pem"
        )
        (folder / "acl").write_text("user hub\ntopic plant/#\ntopic spBv1.0/#\n")
        subprocess.run(
            [program("mosquitto_passwd"), "-c", "-b", folder / "passwords", "hub", SECRET], check=True
        )
        (folder / "conf").write_text(CONFIGURATION.format(user=getpass.getuser(), **vars(self)))

    def start(self):
        self.process = subprocess.Popen(
            [program("mosquitto"), "-c", self.folder / "conf"], stderr=subprocess.DEVNULL
        )
        eventually(lambda: is_listening(self.port) and is_listening(self.tls_port))

    def stop(self):
        self.process.kill()
        self.process.wait()

    @contextmanager
    def peer(self, topic=None):
        """Another client. It has `say(topic, payload)`, and `heard`, a queue of what came on `topic`."""
        client = paho.Client(paho.CallbackAPIVersion.VERSION2, protocol=paho.MQTTv5)
        client.heard, subscribed = queue.Queue(), queue.Queue()
        client.on_message = lambda _client, _data, message: client.heard.put(message)
        client.on_subscribe = lambda *_: subscribed.put(True)
        client.say = lambda *message, **options: client.publish(*message, 1, **options).wait_for_publish(20)
        client.username_pw_set("hub", SECRET)
        client.connect("127.0.0.1", self.port)
        client.loop_start()
        client.subscribe(topic or "plant/nothing", options=paho.SubscribeOptions(2, retainAsPublished=True))
        subscribed.get(timeout=20)
        try:
            yield client
        finally:
            client.disconnect()
            client.loop_stop()


@contextmanager
def running_broker(folder):
    broker = Mosquitto(folder)
    broker.start()
    try:
        yield broker
    finally:
        broker.stop()
