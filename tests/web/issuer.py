"""An OpenID Connect issuer on the loopback address."""

import json
import threading
import time
from base64 import urlsafe_b64encode
from contextlib import contextmanager
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

CLIENT = "rowbell-client"


def new_key():
    return rsa.generate_private_key(65537, 2048)


class Issuer(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.key, self.codes, self.logins = f"http://127.0.0.1:{self.server_port}", new_key(), {}, []

    def token(self, key=None, algorithm="RS256", **changes):
        claims = {"iss": self.url, "aud": CLIENT, "sub": "1234", "exp": int(time.time()) + 3600}
        claims |= {"email": "Ana@example.com", "email_verified": True} | changes
        claims = {name: claim for name, claim in claims.items() if claim is not None}
        signer = None if algorithm == "none" else jwt.Key.load(key or self.key, algorithm)
        return jwt.encode(claims, signer, algorithm, {"kid": "one"})

    def approve(self, location, **changes):
        """As when someone has typed their password. Gives the query that the browser comes back with."""
        wishes = dict(parse_qsl(urlsplit(location).query))
        self.codes[code := f"code{len(self.logins)}"] = wishes | changes
        return f"code={code}&state={wishes['state']}"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, key = self.server.url, jwt.algorithms.RSAAlgorithm.to_jwk(self.server.key.public_key(), as_dict=True)
        endpoints = {"authorization_endpoint": f"{url}/in", "token_endpoint": f"{url}/token", "jwks_uri": f"{url}/keys"}
        self.answer(200, {"keys": [key | {"kid": "one"}]} if self.path == "/keys" else {"issuer": url, **endpoints})

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        self.server.logins.append(self.headers["Authorization"])
        wishes = self.server.codes.pop(form["code"], {})
        challenge = urlsafe_b64encode(sha256(form["code_verifier"].encode()).digest()).rstrip(b"=").decode()
        if (wishes.get("code_challenge"), wishes.get("redirect_uri")) == (challenge, form["redirect_uri"]):
            self.answer(200, {"id_token": self.server.token(nonce=wishes["nonce"])})
        else:
            self.answer(400, {"error": "invalid_grant"})

    def answer(self, status, document):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    def log_message(self, *_):
        pass


@contextmanager
def running():
    with Issuer() as issuer:
        threading.Thread(target=issuer.serve_forever, args=(0.01,), daemon=True).start()
        yield issuer
        issuer.shutdown()
