"""An OpenID Connect provider on loopback. oauthlib speaks the protocol, and insists on PKCE.

The hub's side is another library, so the two do not share a misreading.
"""

import base64
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from urllib.parse import urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from oauthlib import openid
from oauthlib.oauth2 import AccessDeniedError

CLIENT_ID, CLIENT_SECRET = "hub", "the-hubs-secret"
DISCOVERY = "/.well-known/openid-configuration"


def new_key():
    return rsa.generate_private_key(65537, 2048)


class Provider(openid.RequestValidator):
    """Whoever comes to /authorize is `person`, or is turned away if that is None."""

    def __init__(self, callback):
        self.callback, self.person = callback, None
        # From a path to a function that changes the JSON served there.
        self.changes = {}
        self.key = self.signing_key = new_key()
        self._codes, self._oauth = {}, openid.Server(self)
        self._server = HTTPServer(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, address, body, headers):
        """The headers, body and status of the reply."""
        uri = self.url + address
        match urlsplit(address).path:
            case "/authorize":
                scopes, asked = self._oauth.validate_authorization_request(uri)
                if self.person is None:
                    denied = AccessDeniedError(state=asked["state"]).in_uri(self.callback)
                    return {"Location": denied}, "", 302
                del asked["request"]
                return self._oauth.create_authorization_response(
                    uri, scopes=scopes, credentials=asked
                )
            case "/token":
                return self._oauth.create_token_response(uri, "POST", body, headers)
            case "/userinfo":
                return {}, json.dumps({"sub": self.person["sub"]}), 200
            case "/keys":
                key = jwt.algorithms.RSAAlgorithm.to_jwk(self.key.public_key(), as_dict=True)
                return {}, json.dumps({"keys": [key | {"kid": "1"}]}), 200
            case path if path == DISCOVERY:
                paths = {"issuer": "", "authorization_endpoint": "/authorize", "jwks_uri": "/keys"}
                paths |= {"token_endpoint": "/token", "userinfo_endpoint": "/userinfo"}
                return {}, json.dumps({name: self.url + p for name, p in paths.items()}), 200
        return {}, "", 404

    # The rest is what oauthlib asks of its storage.

    def _yes(self, *arguments, **options):
        return True

    is_pkce_required = validate_scopes = validate_user_match = save_bearer_token = _yes
    validate_grant_type = validate_response_type = _yes

    def validate_client_id(self, client_id, request):
        return client_id == CLIENT_ID

    def authenticate_client(self, request):
        request.client = SimpleNamespace(client_id=CLIENT_ID)
        basic = base64.b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()
        return request.headers.get("Authorization") == f"Basic {basic}"

    def validate_redirect_uri(self, client_id, redirect_uri, request):
        return redirect_uri == self.callback

    def confirm_redirect_uri(self, client_id, code, redirect_uri, client, request):
        return redirect_uri == self.callback

    def save_authorization_code(self, client_id, code, request):
        self._codes[code["code"]] = request, self.person

    def validate_code(self, client_id, code, client, request):
        request.scopes = self.get_authorization_code_scopes(client_id, code, None, request)
        return code in self._codes

    def invalidate_authorization_code(self, client_id, code, request):
        del self._codes[code]

    def get_authorization_code_scopes(self, client_id, code, redirect_uri, request):
        return self._codes[code][0].scopes if code in self._codes else []

    def get_authorization_code_nonce(self, client_id, code, redirect_uri, request):
        return self._codes[code][0].nonce

    def get_code_challenge(self, code, request):
        return self._codes[code][0].code_challenge

    def get_code_challenge_method(self, code, request):
        return self._codes[code][0].code_challenge_method

    def finalize_id_token(self, id_token, token, token_handler, request):
        claims = id_token | {"iss": self.url, "exp": int(time.time()) + 600}
        person = self._codes[request.code][1]
        return jwt.encode(claims | person, self.signing_key, "RS256", headers={"kid": "1"})


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider = self.server.provider
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        headers, body, status = provider.answer(self.path, sent, dict(self.headers))
        if change := provider.changes.get(self.path):
            body = json.dumps(change(json.loads(body)))
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json"} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write((body or "").encode())

    do_POST = do_GET

    def log_message(self, *arguments):
        pass
