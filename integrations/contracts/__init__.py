"""Input contracts: parameters become a JSON Schema, and arguments are checked against it."""

from integrations.contracts.contract import FINISHED_BODY, IDEMPOTENCY_KEY, Contract, InvalidArguments
from integrations.contracts.parameters import Parameter, parse_parameters

__all__ = [
    "FINISHED_BODY",
    "IDEMPOTENCY_KEY",
    "Contract",
    "InvalidArguments",
    "Parameter",
    "parse_parameters",
]
