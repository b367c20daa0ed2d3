"""The gate of a deployed app. IAM vouches for the callers of /api, and an OIDC issuer for those of all else.

The session is the issuer's own ID token, in a cookie, and is verified on every request. So Rowbell has no key of its
own, and stores nothing about who is signed in.
"""

import secrets
from collections.abc import Callable
from urllib.parse import parse_qsl, quote, unquote

from rowbell.errors import RowbellError
from rowbell.web.app import Event, answer, is_api, own_path, plain
from rowbell.web.oidc import Issuer
from rowbell.web.visit import Refused, Visit

CALLBACK, SIGN_OUT = "/auth/callback", "/auth/signout"
SESSION, ATTEMPT = "__Host-rowbell", "__Host-rowbell-attempt-"  # the prefix keeps other hosts from setting them
LONGEST_COOKIE = 4000
LONGEST_WAY_BACK = 500
ATTEMPT_SECONDS = 600


def admit(event: Event, issuer: Issuer, visit_as: Callable[[str], Visit]) -> Event:
    """Nothing is read from the store before the caller is known."""
    context, path = event["requestContext"], event["rawPath"]
    origin, method = f"https://{context['domainName']}", context["http"]["method"]
    cookies = {name: text for name, _, text in (cookie.partition("=") for cookie in event.get("cookies", ()))}
    try:
        if is_api(path):
            caller = _iam_caller(event)
        elif path == CALLBACK:
            return _finish(dict(parse_qsl(event["rawQueryString"])), cookies, issuer, origin)
        elif path == SIGN_OUT and method == "POST" and event["headers"].get("origin") == origin:
            text = "You are signed out of Rowbell. Your identity provider may still remember you."
            return plain(200, text) | {"cookies": [_cookie(SESSION, "", 0)]}
        elif SESSION in cookies and (claims := issuer.claims(cookies[SESSION])):
            # An address that the issuer has not confirmed may be anyone's.
            caller = (claims.get("email_verified", True) in (True, "true") and claims.get("email")) or claims["sub"]
        elif method == "GET" and event["headers"].get("sec-fetch-mode", "navigate") == "navigate":
            return _begin(event, issuer, origin)
        else:
            raise Refused(401, "You are not signed in, so nothing was done. Go back and reload the page.")
    except RowbellError as error:
        return plain(error.status if isinstance(error, Refused) else 503, str(error))
    return answer(event, visit_as(caller), origin)


def _iam_caller(event: Event) -> str:
    """API Gateway writes this part of the event, and only on a route whose signature it has checked."""
    if not (arn := ((event["requestContext"].get("authorizer") or {}).get("iam") or {}).get("userArn")):
        raise Refused(401, "Sign requests to /api with AWS Signature Version 4, for the service execute-api.")
    return str(arn).rpartition(":")[2].rpartition("/")[2]


def _begin(event: Event, issuer: Issuer, origin: str) -> Event:
    """Each attempt has its own cookie, since people open several notices at once."""
    state, verifier = secrets.token_hex(12), secrets.token_urlsafe(48)
    back = quote("?".join(filter(None, (event["rawPath"], event["rawQueryString"]))))
    attempt = _cookie(ATTEMPT + state, f"{verifier}:{back if len(back) <= LONGEST_WAY_BACK else '/'}", ATTEMPT_SECONDS)
    return plain(302, "", Location=issuer.sign_in_url(origin + CALLBACK, state, verifier)) | {"cookies": [attempt]}


def _finish(given: dict[str, str], cookies: dict[str, str], issuer: Issuer, origin: str) -> Event:
    state = given.get("state", "")
    if ATTEMPT + state not in cookies:
        raise Refused(401, "This sign-in did not start in this browser, or took too long. Open the link again.")
    if "code" not in given:
        raise Refused(401, "The identity provider did not sign you in. Ask whoever runs Rowbell for access.")
    verifier, _, back = cookies[ATTEMPT + state].partition(":")
    token = issuer.id_token(origin + CALLBACK, given["code"], verifier)
    if (issuer.claims(token) or {}).get("nonce") != state:
        raise Refused(401, "The identity provider's token is not valid here. Check OidcIssuer and OidcClientId.")
    if len(token) > LONGEST_COOKIE:  # the browser would drop it, and sign in again without end
        raise Refused(502, "The identity provider's token is too long for a cookie. Have it leave out groups.")
    cookies_set = [_cookie(SESSION, token), _cookie(ATTEMPT + state, "", 0)]
    return plain(302, "", Location=own_path(unquote(back))) | {"cookies": cookies_set}


def _cookie(name: str, text: str, seconds: int | None = None) -> str:
    """Lax, so that a notice's link arrives signed in, and another site's form does not."""
    return f"{name}={text}; Path=/; Secure; HttpOnly; SameSite=Lax" + (
        "" if seconds is None else f"; Max-Age={seconds}"
    )
