"""One attempt to deliver one message, signed as Standard Webhooks specifies."""

import asyncio
import base64
import secrets
import socket
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from typing import NamedTuple

import httpx
from standardwebhooks.webhooks import Webhook
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

from murphy.webhooks.destinations import Destinations, ForbiddenDestinationError, parse_url

SECRET_PREFIX = "whsec_"
ATTEMPT_TIMEOUT_SECONDS = 15.0
MAX_RETRY_AFTER_SECONDS = 24 * 3600
# Leaves time for the host's other addresses.
_CONNECT_TIMEOUT = 5.0

_get_ssl_context = cache(httpx.create_ssl_context)


class Message(NamedTuple):
    id: str
    url: str
    secret: str
    body: str


class Failure(NamedTuple):
    reason: str  # never quotes the response
    status: int | None = None
    retry_after: float | None = None  # seconds


def generate_secret() -> str:
    return SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def _build_request(message: Message, url: httpx.URL, address: str) -> httpx.Request:
    now = datetime.now(UTC)
    headers = {
        "Host": url.netloc.decode(),
        "User-Agent": "Murphy",
        "Content-Type": "application/json",
        "webhook-id": message.id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(message.secret).sign(message.id, now, message.body),
    }
    # The certificate is still checked against the name.
    extensions = {"sni_hostname": url.raw_host.decode(), "timeout": {"connect": _CONNECT_TIMEOUT}}
    url = url.copy_with(host=address)
    return httpx.Request("POST", url, headers=headers, content=message.body, extensions=extensions)


async def _post_message(
    message: Message, destinations: Destinations, resolver: Executor, timeout: float
) -> httpx.Response:
    """Asynchronous, for an overall timeout: a per-read timeout never ends a slow response."""
    url = parse_url(message.url)
    # A bare transport follows no redirect and takes no proxy from the environment.
    transport = httpx.AsyncHTTPTransport(verify=_get_ssl_context())
    async with transport, asyncio.timeout(timeout):

        async def post_to_address(address: str) -> httpx.Response:
            response = await transport.handle_async_request(_build_request(message, url, address))
            await response.aclose()  # with its body unread
            return response

        lookup = resolver.submit(destinations.resolve_addresses, url)
        *others, last = await asyncio.wrap_future(lookup)
        for address in others:
            with suppress(httpx.ConnectError, httpx.ConnectTimeout):
                return await post_to_address(address)
        return await post_to_address(last)


def _parse_retry_after(header: str) -> float | None:
    """Seconds or an HTTP date. None if `header` is malformed."""
    try:
        return Retry(retry_after_max=MAX_RETRY_AFTER_SECONDS).parse_retry_after(header)
    except InvalidHeader, ValueError, OverflowError:
        return None


def send_message(
    message: Message, destinations: Destinations, timeout: float = ATTEMPT_TIMEOUT_SECONDS
) -> Failure | None:
    """Returns None if the endpoint accepted `message`."""
    # Not the loop's own executor, whose shutdown would wait for a blocked DNS lookup.
    resolver = ThreadPoolExecutor(1)
    try:
        response = asyncio.run(_post_message(message, destinations, resolver, timeout))
    except ForbiddenDestinationError as error:
        return Failure(str(error))
    except socket.gaierror, UnicodeError:
        return Failure("The host's name was not found.")
    except TimeoutError, httpx.TimeoutException:
        return Failure("The endpoint did not answer in time.")
    except httpx.ConnectError:
        return Failure("Could not connect, or the certificate is not valid.")
    except httpx.HTTPError, OSError:
        return Failure("The endpoint gave no valid HTTP answer.")
    finally:
        resolver.shutdown(wait=False)
    if response.is_success:
        return None
    status, retry_after = response.status_code, response.headers.get("Retry-After", "")
    return Failure(f"The endpoint answered {status}.", status, _parse_retry_after(retry_after))
