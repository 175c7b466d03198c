"""How to install an optional part of MedOmni."""

import shlex
import sys


def install_command(extra: str, python: str = sys.executable) -> str:
    """It is right for a clone, a wheel and a git URL alike: pip keeps the MedOmni that it finds installed.

    It names the interpreter, since a `pip` of another environment would look for MedOmni on the index.
    """
    return shlex.join([python, "-m", "pip", "install", f"medomni[{extra}]"])
