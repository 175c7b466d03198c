"""The benchmark card and its task sets."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from medomni.core.contracts.base import Contract, Format, Name
from medomni.core.files import json_sha256

IntelligenceKind = Literal["agent", "model"]
TaskId = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*@[A-Za-z0-9][A-Za-z0-9_.-]*$")]


class BenchmarkCard(Contract):
    name: Name
    version: str
    owner: str
    license: str
    accepts: tuple[IntelligenceKind, ...] = Field(min_length=1)


class PinnedTask(Contract):
    task: TaskId = Field(description="<template>@<cohort>")
    version: int = Field(ge=1, description="The N of the task's version N.X.")


class TaskSet(Contract):
    name: Name
    description: str
    builder: Name = "medomni-v1"
    arms: tuple[Name, ...] = Field(min_length=1)
    partial: bool = Field(
        False, description="Tasks that your copies cannot give are skipped and named, and the others run."
    )
    tasks: tuple[PinnedTask, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _no_repeats(self) -> Self:
        if len({pinned.task for pinned in self.tasks}) < len(self.tasks):
            raise ValueError("a task is listed twice; remove one.")
        return self

    @property
    def content_hash(self) -> str:
        return "set1:" + json_sha256(sorted((pinned.task, pinned.version) for pinned in self.tasks))


FORMATS = (
    Format("benchmark-card", BenchmarkCard, ("benchmarks/*/benchmark.yaml",)),
    Format("task-set", TaskSet, ("benchmarks/*/sets/*.yaml",)),
)
