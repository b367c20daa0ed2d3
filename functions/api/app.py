"""Called by the HTTP API, for the pages and for /api."""

from functools import cache, partial

from aws_lambda_powertools.utilities.typing import LambdaContext

from rowbell.aws.stack import Stack, own_stack
from rowbell.web.app import Event
from rowbell.web.oidc import Issuer
from rowbell.web.signin import admit
from rowbell.web.visit import Visit


def handler(event: Event, context: LambdaContext) -> Event:
    stack = own_stack()
    return admit(event, issuer(stack), lambda caller: Visit(stack, caller, lambda: stack.outline))


@cache
def issuer(stack: Stack) -> Issuer:
    """Kept while the function is warm, with its endpoints and keys."""
    names = stack.resources.names
    secret = partial(stack.fetch_secret, names["oidc_secret"]) if names.get("oidc_secret") else None
    return Issuer(names["oidc_issuer"], names["oidc_client_id"], secret)
