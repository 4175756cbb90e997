"""Three errors, because three different people put them right."""

from django.conf import settings
from django.urls import reverse

from integrations.connectors.failures import Failure, Offline, Unknown


class WrongConfiguration(Offline):
    """The Connection or its credential must be changed. No tool was called."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"Wrong configuration: {cause}")


class NeedsAuthorization(Offline):
    """A person must press "Authorize" at `link`. No tool was called."""

    def __init__(self, connection_id: int | None) -> None:
        page = "admin:integrations_connection_change"
        self.link = settings.CMS_PUBLIC_URL + reverse(page, args=[connection_id]) if connection_id else ""
        where = f"at {self.link}" if self.link else "once the Connection is saved"
        super().__init__(f"Needs authorisation: press “Authorize” {where}")


class RemoteFailure(Failure):
    """The server or its OAuth2 provider failed, refused, or could not be reached."""

    def __init__(self, detail: str, cause: Failure) -> None:
        super().__init__(detail, retry_after=cause.retry_after)
        self.may_have_run = isinstance(cause, Unknown)
