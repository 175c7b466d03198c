"""Keeps the machine's other users away from a port that has no login."""

import os
import sys
from collections.abc import Iterator
from ipaddress import IPv4Address, ip_address
from pathlib import Path

Address = tuple[str, int]

KEY_VARIABLE = "MEDOMNI_IMAGE_KEY"  # An image cannot see who calls its published port, so it asks for a key.
_TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))
_TRIES = 3  # A table that changes while it is read can skip a line.


def _spellings(address: Address) -> set[str]:
    """As the kernel's tables write it. An IPv6 socket can reach an IPv4 address."""
    host = ip_address(address[0])
    forms = [host, ip_address(f"::ffff:{host}")] if isinstance(host, IPv4Address) else [host]
    words = ([form.packed[at : at + 4] for at in range(0, len(form.packed), 4)] for form in forms)
    return {
        "".join(f"{int.from_bytes(word, sys.byteorder):08X}" for word in form) + f":{address[1]:04X}"
        for form in words
    }


def _sockets() -> Iterator[list[str]]:
    for table in filter(os.path.exists, _TABLES):
        with table.open(encoding="ascii") as lines:
            yield from map(str.split, lines)


def is_own_user(client: Address, server: Address) -> bool:
    """Whether Linux says that this process's user holds the client's end of a loopback connection."""
    if not ip_address(client[0]).is_loopback:
        return False
    near, far = _spellings(client), _spellings(server)
    for _ in range(_TRIES):
        for _, local, remote, _, _, _, _, user, _, inode, *_ in _sockets():
            if local in near and remote in far:
                # A socket that its process has closed has no inode, and can be listed as root's.
                return inode != "0" and int(user) == os.geteuid()
    return False


def image_key() -> str | None:
    """The Authorization header that the gateway sends and an image expects, if the user has set a key."""
    key = os.environ.get(KEY_VARIABLE)
    return f"Bearer {key}" if key else None
