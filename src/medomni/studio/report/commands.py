"""The commands that show and share results."""

from medomni.core.cli.registry import Commands

commands = Commands()
