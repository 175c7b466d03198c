"""Studio's commands for proposals, review forms and the audit."""

from medomni.core.cli.registry import Commands

commands = Commands()
