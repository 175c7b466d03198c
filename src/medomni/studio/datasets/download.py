"""Downloads a published release: resumable, and checked against the publisher's checksums."""

import ipaddress
import logging
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath
from threading import Event
from urllib.parse import quote

import httpx
from filelock import FileLock

from medomni import __version__
from medomni.core.errors import MedOmniError
from medomni.core.files import atomic_file, file_identity, file_sha256, json_sha256, write_atomically
from medomni.core.storage.download import Refused, open_client, resume
from medomni.core.workspace import private_folder
from medomni.studio.contracts.download import Release

_log = logging.getLogger(__name__)

CHECKSUMS = "SHA256SUMS.txt"
USERNAME, PASSWORD, MIRROR = "DATASET_DOWNLOAD_USERNAME", "DATASET_DOWNLOAD_PASSWORD", "MEDOMNI_MIRROR"
CONNECTIONS = 4
MAX_CHECKSUM_BYTES = 200_000_000
_STATE = ".download"  # Unfinished files, and a note of each finished one.


@dataclass(frozen=True)
class Downloaded:
    folder: Path
    files: int
    fetched: int  # The others were there already.


def _address(release: Release) -> httpx.URL:
    url = httpx.URL(release.url)
    if mirror := os.environ.get(MIRROR):
        if not re.fullmatch(r"https?://[\w.:\[\]-]+(/\S*)?", mirror):
            raise MedOmniError(f"{MIRROR} should look like https://host/folder, with no user name in it.")
        url = httpx.URL(mirror.rstrip("/") + url.path)
    return url


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _credentials(url: httpx.URL) -> tuple[str, str]:
    if not (os.environ.get(USERNAME) and os.environ.get(PASSWORD)):
        raise MedOmniError(
            f"{url} needs an approved account: set {USERNAME} and {PASSWORD}. "
            "Or use a copy that you have, or the open demo if there is one."
        )
    if url.scheme != "https" and not _is_loopback(url.host):
        raise MedOmniError(f"Your password would travel to {url} unencrypted. Use an https address.")
    return os.environ[USERNAME], os.environ[PASSWORD]


def _resume(client: httpx.Client, name: str, partial: Path, stop: Event, limit: int | None = None) -> None:
    url = str(client.base_url.join(f"./{quote(name)}"))
    try:
        resume(client, url, partial, stop=stop, limit=limit)
    except Refused as refusal:
        if refusal.status not in (401, 403):
            raise
        raise MedOmniError(
            f"{url} refused the request ({refusal.status}). Check {USERNAME} and {PASSWORD}, "
            "and that the account has signed this dataset's agreement."
        ) from None


def _parse_checksums(text: str, url: httpx.URL) -> dict[str, str]:
    checksums = {}
    for line in filter(str.strip, text.splitlines()):
        match = re.fullmatch(r"([0-9a-fA-F]{64})\s+\*?([^\0]*\S)\s*", line)
        if not match:
            raise MedOmniError(f"{url}{CHECKSUMS} is not a list of checksums. Check the address.")
        path = PurePosixPath(match[2])
        if path.is_absolute() or not path.parts or {"..", _STATE} & set(path.parts):
            raise MedOmniError(f"{url}{CHECKSUMS} lists {match[2]!r}, which is outside the dataset's folder.")
        checksums[str(path)] = match[1].lower()
    if not checksums:
        raise MedOmniError(f"{url}{CHECKSUMS} lists no files. Check the address.")
    return checksums


def _fetch(client: httpx.Client, folder: Path, name: str, checksum: str, stop: Event) -> bool:
    """Make one file right, and say whether it had to be downloaded."""
    path, partial, receipt = (
        folder / name,
        *(folder / _STATE / kind / name for kind in ("partial", "checked")),
    )

    def stamp() -> str:
        return f"{__version__} {checksum} {file_identity(path)}"

    missing = not path.exists()
    if missing:
        _log.info(f"Downloading {name}")
        for _ in range(2):  # The bytes that an earlier run left may be what is wrong.
            _resume(client, name, partial, stop)
            if file_sha256(partial) == checksum:
                break
            partial.unlink()
        else:
            raise MedOmniError(f"{name} arrived twice with the wrong checksum. Tell its publisher or mirror.")
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.replace(path)
    elif receipt.is_file() and receipt.read_text() == stamp():
        return False
    elif file_sha256(path) != checksum:
        raise MedOmniError(f"{path} is not the publisher's file. Move it away, and run the command again.")
    write_atomically(receipt, stamp())
    return missing


def _checksums(client: httpx.Client, listing: Path, stop: Event) -> dict[str, str]:
    """A published release never changes, so its list is fetched once."""
    if listing.exists():
        return _parse_checksums(listing.read_text("utf-8", "replace"), client.base_url)
    with atomic_file(listing) as partial:
        _resume(client, CHECKSUMS, partial, stop, MAX_CHECKSUM_BYTES)
        return _parse_checksums(partial.read_text("utf-8", "replace"), client.base_url)


def download(release: Release, folder: Path, *, recordings: bool = False) -> Downloaded:
    """Fill `folder` with the release. A file has its own name only once its checksum is right.

    A folder that is already complete needs neither the network nor an account.
    """
    url, stop = _address(release), Event()

    def sign(request: httpx.Request) -> httpx.Request:
        return next(httpx.BasicAuth(*_credentials(url)).auth_flow(request))

    client = open_client(sign if release.credentialed else None)
    client.base_url = url
    state = private_folder(private_folder(folder) / _STATE)
    listing = state / f"checksums-{json_sha256(release.url)[:16]}.txt"
    with client, FileLock(state / "lock"), ThreadPoolExecutor(CONNECTIONS) as pool:
        wanted = {
            name: checksum
            for name, checksum in _checksums(client, listing, stop).items()
            if recordings or not any(fnmatch(name, pattern) for pattern in release.recordings)
        }
        jobs = [pool.submit(_fetch, client, folder, name, wanted[name], stop) for name in wanted]
        try:
            fetched = sum(job.result() for job in as_completed(jobs))
        except BaseException:
            stop.set()
            pool.shutdown(cancel_futures=True)
            listing.unlink()  # The list may be what is wrong.
            raise
        if not (folder / CHECKSUMS).exists():
            shutil.copyfile(listing, folder / CHECKSUMS)
    return Downloaded(folder, len(wanted), fetched)
