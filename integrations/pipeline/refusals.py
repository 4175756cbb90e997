class Refused(Exception):
    """A call that made no message. `message` says what the caller can do about it."""

    def __init__(self, code: str, message: str, retry_after: int | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.retry_after = retry_after
