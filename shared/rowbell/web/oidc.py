"""An OpenID Connect issuer, as its client sees it: the authorization code flow with PKCE."""

import json
from base64 import b64encode, urlsafe_b64encode
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import TYPE_CHECKING, Any
from urllib.parse import quote_plus, urlencode

from rowbell.web.visit import Refused

if TYPE_CHECKING:
    from jwt import PyJWKClient

ALGORITHMS = ["RS256", "ES256"]
TIMEOUT = 5  # seconds
SKEW = 30  # seconds by which the issuer's clock may differ


@dataclass(frozen=True)
class Issuer:
    url: str
    client_id: str
    client_secret: Callable[[], str] | None = None

    def sign_in_url(self, callback: str, state: str, verifier: str) -> str:
        challenge = urlsafe_b64encode(sha256(verifier.encode()).digest()).rstrip(b"=").decode()
        wishes = {"response_type": "code", "scope": "openid email", "client_id": self.client_id}
        wishes |= {"redirect_uri": callback, "state": state, "nonce": state}
        wishes |= {"code_challenge": challenge, "code_challenge_method": "S256"}
        endpoint = self._endpoints["authorization_endpoint"]
        return f"{endpoint}{'&' if '?' in endpoint else '?'}{urlencode(wishes)}"

    def id_token(self, callback: str, code: str, verifier: str) -> str:
        form = {"grant_type": "authorization_code", "client_id": self.client_id, "redirect_uri": callback}
        form |= {"code": code, "code_verifier": verifier}
        headers = {}
        if self.client_secret:
            login = f"{quote_plus(self.client_id)}:{quote_plus(self.client_secret())}"
            headers["Authorization"] = f"Basic {b64encode(login.encode()).decode()}"
        return str(_fetch(self._endpoints["token_endpoint"], urlencode(form).encode(), headers).get("id_token", ""))

    def claims(self, token: str) -> dict[str, Any] | None:
        """None unless this issuer signed the token, for this client, and it has not expired."""
        import jwt

        try:
            return jwt.decode(
                token,
                self._keys.get_signing_key_from_jwt(token),
                ALGORITHMS,
                audience=self.client_id,
                issuer=self.url,
                leeway=SKEW,
                options={"require": ["exp", "sub"]},
            )
        except jwt.PyJWKClientConnectionError:
            raise Refused(502, "The identity provider's keys cannot be fetched. Try again.") from None
        except jwt.PyJWTError:
            return None

    @cached_property
    def _endpoints(self) -> dict[str, Any]:
        found = _fetch(f"{self.url.rstrip('/')}/.well-known/openid-configuration")
        if found.get("issuer") != self.url:
            raise Refused(502, f"The identity provider calls itself {found.get('issuer')}. Give that as OidcIssuer.")
        return found

    @cached_property
    def _keys(self) -> "PyJWKClient":
        from jwt import PyJWKClient

        return PyJWKClient(self._endpoints["jwks_uri"], timeout=TIMEOUT)


def _fetch(url: str, form: bytes | None = None, headers: dict[str, str] | None = None) -> dict[str, Any]:
    from urllib.request import Request, urlopen

    try:
        with urlopen(Request(url, form, headers or {}), timeout=TIMEOUT) as answer:
            return dict(json.load(answer))
    except (OSError, ValueError) as error:
        why = getattr(error, "code", None) or type(error).__name__
        raise Refused(502, f"The identity provider did not answer as it should ({why}). Open the link again.") from None
