"""Downloads one file over HTTP, and goes on from where an earlier attempt stopped."""

import time
from collections.abc import Callable
from pathlib import Path
from threading import Event

import httpx

from medomni import __version__
from medomni.core.errors import MedOmniError

ATTEMPTS = 4  # In a row without a new byte.
FIRST_PAUSE_SECONDS = 0.5


class Refused(MedOmniError):
    """The server answered that it will not give the file."""

    def __init__(self, url: object, status: int) -> None:
        super().__init__(f"{url} answered {status}. Check the address.")
        self.status = status


class _Interrupted(Exception):
    """Trying again may help."""


def open_client(sign: Callable[[httpx.Request], httpx.Request] | None = None) -> httpx.Client:
    """A client for `resume`. What `sign` adds to a request is dropped when a redirect leaves its host."""
    # PhysioNet accepts a password in the request only from clients that start their name with Wget.
    headers = {"User-Agent": f"Wget/1.21 medomni/{__version__}", "Accept-Encoding": "identity"}
    return httpx.Client(auth=sign, headers=headers, follow_redirects=True, timeout=60)


def _append(client: httpx.Client, url: str, partial: Path, stop: Event | None, limit: int | None) -> None:
    start = partial.stat().st_size
    with client.stream("GET", url, headers={"Range": f"bytes={start}-"} if start else {}) as response:
        status = response.status_code
        if start and status == 416:  # Nothing is left to send.
            return
        if status == 429 or status >= 500:
            raise _Interrupted(f"the server answered {status}")
        if status not in (200, 206):
            raise Refused(url, status)
        with partial.open("ab" if status == 206 else "wb") as file:
            # Raw, since some servers call a .gz file an encoding and the checksum is of the file.
            for chunk in response.iter_raw():
                if stop and stop.is_set():
                    raise MedOmniError("The download was stopped.")
                if limit and file.tell() + len(chunk) > limit:
                    raise MedOmniError(f"{url} is over {limit:,} bytes. Check the address.")
                file.write(chunk)


def resume(
    client: httpx.Client, url: str, partial: Path, *, stop: Event | None = None, limit: int | None = None
) -> None:
    """Bring `partial` to the full length of the file at `url`, of at most `limit` bytes."""
    partial.parent.mkdir(parents=True, exist_ok=True)
    partial.touch()
    failures, furthest = 0, partial.stat().st_size
    while True:
        try:
            return _append(client, url, partial, stop, limit)
        except (_Interrupted, httpx.RequestError) as error:
            size = partial.stat().st_size
            failures, furthest = (0, size) if size > furthest else (failures + 1, furthest)
            if failures == ATTEMPTS:
                cause = str(error) or type(error).__name__
                raise MedOmniError(f"{url} could not be fetched: {cause}. Run the command again.") from None
            time.sleep(FIRST_PAUSE_SECONDS * (2**failures - 1))
