"""HTTP for Canvas: it waits when throttled, never hangs, and keeps the token to one site."""

import time
from typing import Any, override
from urllib.parse import urlsplit

import requests

from grader.errors import GraderFault, Refused

TIMEOUT = 10, 60  # seconds to connect, and between two pieces of a reply
PAUSES = (0.5, 1, 2, 4)  # seconds before each new try
_LONGEST_PAUSE = 60
_THROTTLED_PAUSES = sorted(PAUSES * 2)


class Unavailable(GraderFault):
    """Canvas failed or did not answer. A change that was asked for may have been made."""


class Session(requests.Session):
    """A session with the Canvas at `site`, which is a scheme and a host."""

    def __init__(self, site: str) -> None:
        super().__init__()
        self.site = site
        self.auth = lambda request: request  # or requests would put a login from .netrc there

    def is_ours(self, url: str) -> bool:
        """Return whether a URL is on the course's own Canvas, and so may get the token."""
        return url.lower().startswith(f"{self.site.lower()}/")

    @override
    def should_strip_auth(self, old_url: str, new_url: str) -> bool:
        return not self.is_ours(new_url)

    @override
    def request(  # type: ignore[override]
        self, method: str, url: str, **options: Any
    ) -> requests.Response:
        """Send a request. Only a GET is repeated after a failure, as others may have worked."""
        retries = iter(PAUSES if method.upper() == "GET" else ())
        waits = iter(_THROTTLED_PAUSES)
        while True:
            try:
                response = self._send(method, url, options)
            except Unavailable:
                if (pause := next(retries, None)) is None:
                    raise
            else:
                if not _is_throttled(response):
                    return self._checked(response)
                if (pause := next(waits, None)) is None:
                    raise GraderFault("Canvas keeps throttling the requests, so wait a while.")
                asked = response.headers.get("Retry-After", "")
                pause = min(int(asked), _LONGEST_PAUSE) if asked.isdecimal() else pause
            time.sleep(pause)

    def _send(self, method: str, url: str, options: dict[str, Any]) -> requests.Response:
        host = urlsplit(url).hostname
        try:
            response = super().request(method, url, timeout=TIMEOUT, **options)
        except requests.exceptions.SSLError:
            raise Refused(f"The certificate of {host} is not valid. Check its address.") from None
        except requests.RequestException:  # whose text can hold a signed URL
            raise Unavailable(f"{host} did not answer, or its reply broke off.") from None
        if response.status_code >= 500:
            raise Unavailable(f"{host} failed with HTTP status {response.status_code}.")
        return response

    def _checked(self, response: requests.Response) -> requests.Response:
        following = response.links.get("next", {}).get("url")
        if following and not following.startswith(f"{self.site}/api/v1/"):
            raise Refused(
                f"The next page of Canvas's reply is at {urlsplit(following).netloc}, not at "
                f"{self.site}, so it was not fetched. Check url under [canvas] in course.toml."
            )
        return response


def _is_throttled(response: requests.Response) -> bool:
    """Canvas answered 403 for this until October 2025."""
    if response.status_code != 403:
        return response.status_code == 429
    remaining = response.headers.get("X-Rate-Limit-Remaining", "")
    return remaining.startswith("-") or remaining in ("0", "0.0") or "Rate Limit" in response.text
