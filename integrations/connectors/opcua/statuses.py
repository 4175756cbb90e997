"""What each status code says about whether a write or a call took effect (OPC 10000-4)."""

from asyncua import ua

from integrations.connectors.failures import Business, Failure, Permanent, Reply, Temporary, Unknown

SESSION_ENDED = {
    "BadSessionIdInvalid",
    "BadSessionClosed",
    "BadSessionNotActivated",
    "BadSecureChannelIdInvalid",
}
NO_SUCH_NODE = {"BadNodeIdInvalid", "BadNodeIdUnknown", "BadAttributeIdInvalid"}
NOT_ALLOWED = {"BadUserAccessDenied", "BadNotReadable", "BadNotWritable", "BadSecurityModeInsufficient"}
_REFUSED = {
    Permanent: NO_SUCH_NODE | NOT_ALLOWED | {
        "BadTypeMismatch", "BadOutOfRange", "BadWriteNotSupported", "BadIndexRangeInvalid", "BadNotSupported",
        "BadNotImplemented", "BadServiceUnsupported", "BadTooManyOperations", "BadNothingToDo",
        "BadRequestTooLarge", "BadMethodInvalid", "BadNotExecutable", "BadArgumentsMissing",
        "BadTooManyArguments", "BadInvalidArgument",
    },
    Business: {"BadInvalidState", "BadRequestNotAllowed", "BadStateNotActive"},
    Temporary: SESSION_ENDED | {
        "BadTcpServerTooBusy", "BadServerTooBusy", "BadResourceUnavailable", "BadServerHalted",
        "BadServerNotConnected", "BadNotConnected", "BadOutOfService", "BadLocked",
    },
}  # fmt: skip


def failure_of(status: ua.StatusCode, changes: bool) -> Failure:
    """A code that does not clearly say "not done", such as BadTimeout, leaves a change unknown."""
    unclear = Unknown if changes else Temporary
    kind = next((kind for kind, names in _REFUSED.items() if status.name in names), unclear)
    return kind(f"The server answered {status.name}. {status.doc}", Reply(status=status.name))
