"""`heartbeat`: a call after each round of the scheduler, so that something outside notices when they stop."""

from rowbell.config.config import Config
from rowbell.config.notify import web_address
from rowbell.config.references import FetchSecret, SecretError, reveal
from rowbell.model import Clock
from rowbell.notify.notice import Refusal
from rowbell.notify.post import post


def beat(config: Config, fetch_secret: FetchSecret, clock: Clock) -> str | None:
    """Returns the problem, if there was one. It never repeats the URL."""
    try:
        if config.heartbeat:
            post(web_address(reveal(config.heartbeat, fetch_secret)), b"{}", clock())
    except (Refusal, SecretError) as error:
        return f"The heartbeat was not called: {error}"
    except ValueError:
        return "The heartbeat was not called: it is not a URL such as https://HOST/PATH"
    return None
