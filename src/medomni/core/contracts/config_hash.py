"""The config hash, as a contract of its own for tools outside Python."""

from pydantic import RootModel

from medomni.core.contracts.base import Format
from medomni.core.contracts.built_task import ConfigHash


class ConfigHashValue(RootModel[ConfigHash], frozen=True):
    """The algorithm's name, then the SHA-256 of a task's config under one arm."""


FORMATS = (Format("config-hash", ConfigHashValue),)
