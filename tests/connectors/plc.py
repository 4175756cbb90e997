"""A pymodbus server with 300 addresses in each table, and the faults of real devices on request."""

import asyncio

from pymodbus.constants import ExcCodes
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from tests.programs import free_port

SIZE = 300
_FUNCTIONS = {"coil": 1, "discrete": 2, "holding": 3, "input": 4}


class Plc:
    def __init__(self):
        self.port = free_port()
        self.reset()

    def reset(self):
        self.requests = []  # (function code, address)
        self.faults = {}  # address written: an exception code, "silence", "hang up" or "ignore"
        self.read_fault = None

    @property
    def writes(self):
        return [each for each in self.requests if each[0] > 4]

    async def start(self):
        bits = [[SimData(0, SIZE, False, DataType.BITS)] for _ in range(2)]
        words = [[SimData(0, SIZE, 0, DataType.REGISTERS)] for _ in range(2)]
        device = SimDevice(1, (*bits, *words), action=self._misbehave)
        self.server = ModbusTcpServer(device, address=("127.0.0.1", self.port), trace_pdu=self._record)
        await self.server.serve_forever(background=True)

    async def stop(self):
        await self.server.shutdown()

    def get(self, address, count=1, table="holding"):
        return self.do(self.server.async_getValues(1, _FUNCTIONS[table], address, count))

    def set(self, address, values, table="holding"):
        self.do(self.server.async_setValues(1, _FUNCTIONS[table], address, values))

    def _record(self, sending, pdu):
        if not sending:
            self.requests.append((pdu.function_code, pdu.address))
        return pdu

    async def _misbehave(self, function, start, address, count, registers, values):
        if not values:
            return self.read_fault and function <= 4 and ExcCodes(self.read_fault)
        fault = self.faults.get(address)
        if fault == "ignore":
            values[:] = registers[address : address + count]
        elif fault in ("silence", "hang up"):
            registers[address : address + count] = values
            if fault == "hang up":
                for connection in list(self.server.active_connections.values()):
                    connection.close()
            await asyncio.Event().wait()
        elif fault:
            return ExcCodes(fault)
