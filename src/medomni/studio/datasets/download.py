"""Downloads a published release: resumable, and checked against the publisher's checksums."""

import ipaddress
import os
import re
import shutil
import tarfile
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath
from threading import Event
from typing import IO, cast
from urllib.parse import quote

import httpx
from filelock import FileLock

from medomni import __version__
from medomni.core.errors import MedOmniError
from medomni.core.files import atomic_file, file_identity, file_sha256, json_sha256, write_atomically
from medomni.core.progress import Progress
from medomni.core.storage.download import Refused, open_client, resume
from medomni.core.workspace import private_folder
from medomni.studio.contracts.download import Release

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


def address_of(release: Release) -> httpx.URL:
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


def _is_inside(path: PurePosixPath) -> bool:
    return bool(path.parts) and not path.is_absolute() and not {"..", _STATE} & set(path.parts)


def _parse_checksums(text: str, url: httpx.URL) -> dict[str, str]:
    checksums = {}
    for line in filter(str.strip, text.splitlines()):
        match = re.fullmatch(r"([0-9a-fA-F]{64})\s+\*?([^\0]*\S)\s*", line)
        if not match:
            raise MedOmniError(f"{url}{CHECKSUMS} is not a list of checksums. Check the address.")
        if not _is_inside(path := PurePosixPath(match[2])):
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


def _checksums(client: httpx.Client, release: Release, listing: Path, stop: Event) -> dict[str, str]:
    """A published release never changes, so its list is fetched once."""
    if listing.exists():
        return _parse_checksums(listing.read_text("utf-8", "replace"), client.base_url)
    with atomic_file(listing) as partial:
        try:
            _resume(client, CHECKSUMS, partial, stop, MAX_CHECKSUM_BYTES)
        except Refused:
            if not release.checksums:
                raise
            partial.write_text("".join(f"{digest} {name}\n" for name, digest in release.checksums.items()))
        return _parse_checksums(partial.read_text("utf-8", "replace"), client.base_url)


def _unpack(archive: Path, folder: Path) -> None:
    """Only plain files are taken, and one that is there already is kept."""
    try:
        with tarfile.open(archive) as tar:
            for member in tar:
                if member.isfile() and not _is_inside(PurePosixPath(member.name)):
                    raise MedOmniError(
                        f"{archive} holds {member.name!r}, which is outside the dataset's folder."
                    )
                if member.isfile() and not (folder / member.name).exists():
                    with atomic_file(folder / member.name) as partial, partial.open("wb") as file:
                        shutil.copyfileobj(cast(IO[bytes], tar.extractfile(member)), file)
    except tarfile.TarError as error:
        raise MedOmniError(f"{archive} cannot be unpacked: {error}. Tell its publisher or mirror.") from None


def download(release: Release, folder: Path, *, recordings: bool = False) -> Downloaded:
    """Fill `folder` with the release. A file has its own name only once its checksum is right.

    A folder that is already complete needs neither the network nor an account.
    """
    url, stop = address_of(release), Event()

    def sign(request: httpx.Request) -> httpx.Request:
        return next(httpx.BasicAuth(*_credentials(url)).auth_flow(request))

    client = open_client(sign if release.credentialed else None)
    client.base_url = url
    state = private_folder(private_folder(folder) / _STATE)
    listing = state / f"checksums-{json_sha256(release.url)[:16]}.txt"
    with client, FileLock(state / "lock"), ThreadPoolExecutor(CONNECTIONS) as pool:
        wanted = {
            name: checksum
            for name, checksum in _checksums(client, release, listing, stop).items()
            if recordings or not any(fnmatch(name, pattern) for pattern in release.recordings)
        }
        jobs = [pool.submit(_fetch, client, folder, name, wanted[name], stop) for name in wanted]
        fetched = 0
        try:
            with Progress(f"Downloading {folder.name}") as progress:
                for done, job in enumerate(as_completed(jobs), 1):
                    fetched += job.result()
                    progress.show(f"{done:,} of {len(jobs):,} files")
        except BaseException:
            stop.set()
            pool.shutdown(cancel_futures=True)
            listing.unlink()  # The list may be what is wrong.
            raise
        for name in wanted:
            if any(fnmatch(name, pattern) for pattern in release.unpack):
                _unpack(folder / name, folder)
        if not (folder / CHECKSUMS).exists():
            shutil.copyfile(listing, folder / CHECKSUMS)
    return Downloaded(folder, len(wanted), fetched)
