import re
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from integrations.connectors.base import MULTILINE, Options
from integrations.connectors.http.base import WebSettings
from integrations.connectors.mcp_content import ToolOptions

SIGN_IN = "oauth2_code"  # the kind of Outbound Credential

_NOT_CUSTOM = re.compile(
    r"(proxy-)?authorization|cookie|host|accept(-encoding)?|content-.*|transfer-encoding|connection|mcp-.*"
)
_PARAMETERS_OF_THE_FLOW = {
    *("response_type", "client_id", "client_secret", "redirect_uri", "scope", "state"),
    *("code_challenge", "code_challenge_method"),
}


def check_address(url: str) -> str:
    if url and not re.fullmatch(r"https?://([\w.-]+|\[[0-9a-fA-F:.]+\])(:\d{1,5})?([/?][!\"$-~]*)?", url):
        raise ValueError("Give an address such as https://login.example.com/token.")
    return url


def check_header(name: str, value: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9_-]+", name) or not re.fullmatch(r"[!-~]([ -~]*[!-~])?", value):
        raise ValueError(f"The header {name!r} needs a plain name, and one line of ASCII text as its value.")


def _check_headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        check_header(name, value)
        if _NOT_CUSTOM.fullmatch(name.lower()):
            raise ValueError(f"The hub sets {name} itself. A secret goes in an Outbound Credential.")
    return headers


def _check_parameters(parameters: dict[str, str]) -> dict[str, str]:
    if taken := sorted(parameters.keys() & _PARAMETERS_OF_THE_FLOW):
        raise ValueError(f"The hub sets {', '.join(taken)} itself.")
    return parameters


def _check_accepted(accepted: Any) -> Any:
    if not isinstance(accepted, dict | None):
        raise ValueError("Give an object, or nothing.")
    return accepted


Address = Annotated[str, AfterValidator(check_address)]


class OAuth2(Options):
    authorization_url: Address = Field(
        "", title="Authorisation address", description="Empty means the one that the server publishes."
    )
    token_url: Address = Field(
        "", title="Token address", description="Empty means the one that the server publishes."
    )
    refresh_url: Address = Field("", title="Refresh address", description="Empty means the token address.")
    scope: str = Field("", title="Scope", description="Empty means what the server asks for.")
    extra_parameters: Annotated[dict[str, str], AfterValidator(_check_parameters)] = Field(
        {}, title="Extra parameters", description="Added to the authorisation address, such as audience."
    )

    @property
    def addresses(self) -> list[str]:
        return [url for url in (self.authorization_url, self.token_url, self.refresh_url) if url]


class McpSettings(WebSettings):
    headers: Annotated[dict[str, str], AfterValidator(_check_headers)] = Field(
        {}, title="Headers", description="Sent with every request. A secret goes in the Outbound Credential."
    )
    oauth2: OAuth2 = Field(OAuth2(), title="OAuth2 sign-in")


class Operation(ToolOptions):
    tool: str = Field(title="Remote tool", description="Its name on the other server.", min_length=1)
    accepted: Annotated[Any, AfterValidator(_check_accepted)] = Field(
        None,
        title="Accepted version",
        description="What the server said of the tool when a person last accepted it.",
        json_schema_extra=MULTILINE,
    )


class ReadOperation(Operation):
    """Only a person says that a remote tool reads, by making it a Collector. Its own hints decide nothing."""
