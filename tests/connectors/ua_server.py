"""An asyncua server with every kind of sign-in, and the habits of real servers on request."""

import asyncio
from hashlib import sha256

from asyncua import Server, ua
from asyncua.crypto import cert_gen
from asyncua.crypto.permission_rules import User, UserRole
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from tests.connectors.suite import SECRET
from tests.programs import free_port

NAMESPACE = "urn:plant"
VARIABLES = {
    "Count": (0, "Int16"),
    "Level": (0.0, "Float"),
    "Total": (0, "UInt64"),
    "Mode": ("Remote", "String"),
    "Pump": (False, "Boolean"),
    "Recipe": ([0.0], "Double"),
    "Due": (ua.get_win_epoch(), "DateTime"),
    "Serial": (7, "Int32"),  # the only one that cannot be written
}


def certificate(uri):
    """The certificate and its key as PEM, and the certificate's fingerprint."""
    key = cert_gen.generate_private_key()
    uses = [x509.ExtendedKeyUsageOID.CLIENT_AUTH, x509.ExtendedKeyUsageOID.SERVER_AUTH]
    made = cert_gen.generate_self_signed_app_certificate(
        key, uri, {}, [x509.UniformResourceIdentifier(uri)], uses
    )
    pem = made.public_bytes(Encoding.PEM) + cert_gen.dump_private_key_as_pem(key)
    return pem.decode(), sha256(made.public_bytes(Encoding.DER)).hexdigest()


class UaServer:
    def __init__(self):
        self.port = free_port()
        self.pem, self.fingerprint = certificate("urn:freeopcua:python:server")

    def get_user(self, iserver, username=None, password=None, certificate=None):
        self.sign_ins.append(username)
        return User(UserRole.User) if (username, password) in ((None, None), ("hub", SECRET)) else None

    async def start(self):
        server = self.server = Server(user_manager=self)
        await server.init()
        server.set_endpoint(f"opc.tcp://127.0.0.1:{self.port}")
        await server.load_certificate(self.pem.encode(), "pem")
        await server.load_private_key(self.pem.encode(), format="pem")
        await server.register_namespace(NAMESPACE)
        tank = await server.nodes.objects.add_object("ns=2;s=Tank", "2:Tank")
        for name, (value, type_name) in VARIABLES.items():
            node = await tank.add_variable(f"ns=2;s={name}", f"2:{name}", value, ua.VariantType[type_name])
            await node.set_writable(name != "Serial")
        await tank.add_method(
            "ns=2;s=Dose", "2:Dose", self._dose, [ua.VariantType.UInt16], [ua.VariantType.Int32]
        )
        self._write, server.iserver.attribute_service.write = (
            server.iserver.attribute_service.write,
            self._misbehave,
        )
        await self.reset()
        await server.start()

    async def stop(self):
        await self.server.stop()

    async def reset(self):
        self.writes, self.doses, self.sign_ins = [], [], []
        self.faults = {}  # node written: a status, "silence" or "ignore"
        for name, (value, _) in VARIABLES.items():
            await self._set(name, value, "Good")

    def get(self, name):
        return self.do(self.server.get_node(f"ns=2;s={name}").read_data_value()).Value

    def set(self, name, value, status="Good"):
        self.do(self._set(name, value, status))

    def drop_subscriptions(self):
        service = self.server.iserver.subscription_service
        self.do(service.delete_subscriptions(list(service.subscriptions)))

    async def _set(self, name, value, status):
        node_id = ua.NodeId(name, 2)
        data = ua.DataValue(SourceTimestamp=ua.DateTime.fromisoformat("2027-01-02T03:04:05Z"))
        data.Value = ua.Variant(value, ua.VariantType[VARIABLES[name][1]])
        data.StatusCode = ua.StatusCode(status)
        await self.server.write_attribute_value(node_id, data)
        self.server.iserver.aspace[node_id].attributes[ua.AttributeIds.Value].value = data  # a bad one too

    async def _dose(self, parent, litres):
        if not litres.Value:
            return ua.StatusCode("BadInvalidState")
        self.doses.append(litres)
        return [ua.Variant(len(self.doses), ua.VariantType.Int32)]

    async def _misbehave(self, request, user):
        if user.role == UserRole.Admin:
            return await self._write(request, user)
        results = []
        for each in request.NodesToWrite:
            name = each.NodeId.Identifier
            self.writes.append(name)
            fault = self.faults.get(name)
            if each.Value.SourceTimestamp or each.Value.ServerTimestamp:
                fault = "BadWriteNotSupported"
            if fault == "silence":
                await asyncio.sleep(3)
            if fault in (None, "silence"):
                results += await self._write(ua.WriteParameters([each]), user)
            else:
                results.append(ua.StatusCode("Good" if fault == "ignore" else fault))
        return results
