"""An OAuth2 provider on Authlib, on loopback. It demands PKCE, and takes each refresh token once."""

import threading
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import urlencode

from authlib.integrations.flask_oauth2 import AuthorizationServer
from authlib.oauth2.rfc6749 import AuthorizationCodeMixin, ClientMixin, TokenMixin, grants
from authlib.oauth2.rfc7636 import CodeChallenge
from flask import Flask, request
from werkzeug.serving import WSGIRequestHandler, make_server

CLIENT_SECRET = "cl1ent secret/of+the:provider"
METHODS = ["client_secret_basic", "client_secret_post", "none"]


@dataclass
class Client(ClientMixin):
    id: str
    secret: str

    def get_client_id(self):
        return self.id

    def get_allowed_scope(self, scope):
        return scope or ""

    def check_redirect_uri(self, redirect_uri):
        return redirect_uri.endswith("/admin/oauth/callback/")

    def check_client_secret(self, client_secret):
        return client_secret == self.secret

    def check_endpoint_auth_method(self, method, endpoint):
        return (method == "none") == (not self.secret)

    def check_response_type(self, response_type):
        return response_type == "code"

    def check_grant_type(self, grant_type):
        return True


class Code(AuthorizationCodeMixin):
    def __init__(self, code, asked):
        self.code, self.asked = code, asked
        self.code_challenge, self.code_challenge_method = (
            asked["code_challenge"],
            asked["code_challenge_method"],
        )

    def get_redirect_uri(self):
        return self.asked["redirect_uri"]

    def get_scope(self):
        return self.asked.get("scope", "")


class Token(TokenMixin):
    def __init__(self, issued):
        self.issued = issued

    def check_client(self, client):
        return True

    def get_scope(self):
        return self.issued.get("scope", "")


class Pkce(CodeChallenge):
    def is_code_challenge_required(self, request):
        return True


class Quiet(WSGIRequestHandler):
    def log(self, *args):
        pass


class Provider:
    def __init__(self):
        self.app = Flask("provider")
        self.app.config["OAUTH2_REFRESH_TOKEN_GENERATOR"] = True
        clients = {"hub": Client("hub", CLIENT_SECRET), "public": Client("public", "")}
        self.server = AuthorizationServer(self.app, clients.get, self._save)
        self._add_grants()
        self.app.get("/.well-known/oauth-authorization-server")(self._metadata)
        self.app.get("/authorize")(self._authorize)
        self.app.post("/token")(self._token)
        self.reset()

    def reset(self):
        self.codes, self.refresh_tokens, self.access_tokens = {}, {}, set()
        self.issued, self.asked, self.token_requests = [], {}, []
        self.published, self.consents, self.is_broken = {}, True, False
        self.may_answer = threading.Event()
        self.may_answer.set()

    def accepts(self, authorization):
        return authorization.removeprefix("Bearer ") in self.access_tokens

    @property
    def refreshes(self):
        return sum(form["grant_type"] == "refresh_token" for form in self.token_requests)

    def _save(self, token, request):
        self.issued.append(token)
        self.access_tokens.add(token["access_token"])
        self.refresh_tokens[token.get("refresh_token")] = Token(token)

    def _metadata(self):
        addresses = {"authorization_endpoint": f"{self.url}/authorize", "token_endpoint": f"{self.url}/token"}
        return {
            "issuer": self.url,
            "code_challenge_methods_supported": ["S256"],
            **addresses,
        } | self.published

    def _authorize(self):
        self.asked = request.args.to_dict()
        user = "ana" if self.consents else None
        grant = self.server.get_consent_grant(end_user=user)
        response = self.server.create_authorization_response(grant_user=user, grant=grant)
        response.headers["Location"] += "&" + urlencode({"iss": self.url})
        return response

    def _token(self):
        self.token_requests.append(request.form.to_dict())
        self.may_answer.wait(30)
        return ("Down for repair", 503) if self.is_broken else self.server.create_token_response()

    def _add_grants(provider):
        class CodeGrant(grants.AuthorizationCodeGrant):
            TOKEN_ENDPOINT_AUTH_METHODS = METHODS

            def save_authorization_code(self, code, request):
                provider.codes[code] = Code(code, dict(request.payload.data))

            def query_authorization_code(self, code, client):
                return provider.codes.get(code)

            def delete_authorization_code(self, authorization_code):
                del provider.codes[authorization_code.code]

            def authenticate_user(self, authorization_code):
                return "ana"

        class RefreshGrant(grants.RefreshTokenGrant):
            TOKEN_ENDPOINT_AUTH_METHODS = METHODS
            INCLUDE_NEW_REFRESH_TOKEN = True

            def authenticate_refresh_token(self, refresh_token):
                return provider.refresh_tokens.pop(refresh_token, None)

            def authenticate_user(self, refresh_token):
                return "ana"

            def revoke_old_credential(self, refresh_token):
                provider.access_tokens.discard(refresh_token.issued["access_token"])

        provider.server.register_grant(CodeGrant, [Pkce()])
        provider.server.register_grant(RefreshGrant)
        provider.server.register_grant(grants.ClientCredentialsGrant)


@contextmanager
def running_provider():
    provider = Provider()
    server = make_server("127.0.0.1", 0, provider.app, threaded=True, request_handler=Quiet)
    provider.port, provider.url = server.port, f"http://127.0.0.1:{server.port}"
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield provider
    server.shutdown()
