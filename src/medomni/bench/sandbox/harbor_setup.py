"""Loads Harbor so that it sends nothing, downloads nothing and sees no key."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from medomni.core.errors import MedOmniError
from medomni.core.extras import install_command

QUIET = {
    "HARBOR_TELEMETRY": "0",
    "PYTHON_DOTENV_DISABLED": "1",
    "LITELLM_MODE": "PRODUCTION",  # Else it reads .env.
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}
_HARMLESS = ("PATH", "HOME", "USER", "LANG", "TZ", "TMPDIR", "LD_LIBRARY_PATH", "HF_HOME", "HF_HUB_CACHE")
_HARMLESS_PREFIXES = ("LC_", "XDG_", "DOCKER_", "MEDOMNI_", "PYTHON", "TIKTOKEN_")


def require_harbor(purpose: str) -> None:
    if find_spec("harbor"):
        return
    step = f"Run `{install_command('harbor')}`."
    if sys.version_info < (3, 12):
        step = (
            "Run `python3.12 -m venv harbor-env`, install MedOmni there as you did here, and then run "
            f"`{install_command('harbor', 'harbor-env/bin/python')}`."
        )
    raise MedOmniError(f"{purpose} needs Harbor, on Python 3.12 or newer. {step}")


@contextmanager
def bare_environment() -> Iterator[None]:
    """Harbor's agents copy keys and proxies out of the process's environment, so meanwhile it holds none."""
    before = dict(os.environ)
    for name in before:
        if name not in _HARMLESS and not name.startswith(_HARMLESS_PREFIXES):
            del os.environ[name]
    os.environ.update(QUIET)
    try:
        yield
    finally:
        for name in QUIET:
            os.environ.pop(name, None)
        os.environ.update(before)
