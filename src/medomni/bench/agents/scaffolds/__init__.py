"""Scaffolds: what drives the model. Each is a coroutine on a `Desk`, which returns when the agent is done."""
