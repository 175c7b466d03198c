"""The real ACES, as an oracle and a peer. It needs an older polars, so it has an environment of its own."""

import os
import subprocess
import sys
from pathlib import Path

from filelock import FileLock
from uv import find_uv_bin

REQUIREMENTS = ("es-aces==0.7.3", "polars==1.44.2", "meds==0.4.1")
FOLDER = Path(__file__).parents[1] / ".venv-aces"


def aces_program(name: str) -> Path:
    """A program of that environment, which is installed on first use."""
    FOLDER.mkdir(exist_ok=True)
    receipt, wanted = FOLDER / "requirements.txt", "\n".join(REQUIREMENTS)
    environment = FOLDER / "environment"
    with FileLock(FOLDER / "lock"):
        if not receipt.exists() or receipt.read_text() != wanted:
            for arguments in (
                ["venv", "--clear", "--python", sys.executable, environment],
                ["pip", "install", "--compile-bytecode", "--python", environment, *REQUIREMENTS],
            ):
                settings = {"UV_SYSTEM_CERTS": "1", "UV_PYTHON_DOWNLOADS": "never"}
                subprocess.run([find_uv_bin(), "--quiet", *arguments], check=True, env=settings | os.environ)
            receipt.write_text(wanted)
    return environment / "bin" / name
