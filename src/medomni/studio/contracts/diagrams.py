"""Diagrams of boxes on a grid, and arrows between them."""

from itertools import product
from typing import Literal, Self

from pydantic import Field, model_validator

from medomni.core.contracts.base import Contract, Format, Name
from medomni.core.errors import did_you_mean

Colour = Literal["grey", "blue", "green", "orange", "purple"]


class Frame(Contract):
    """A labelled area behind some boxes."""

    label: str
    column: int = Field(ge=0, le=50)
    row: int = Field(ge=0, le=50)
    columns: int = Field(1, ge=1, le=50)
    rows: int = Field(1, ge=1, le=50)
    colour: Colour = "grey"


class Box(Frame):
    detail: str = Field("", description="Smaller text under the label.")


class Arrow(Contract):
    start: Name = Field(alias="from")
    end: Name = Field(alias="to")
    label: str = ""
    dashed: bool = False


class Diagram(Contract):
    title: str
    frames: tuple[Frame, ...] = ()
    boxes: dict[Name, Box] = Field(min_length=1)
    arrows: tuple[Arrow, ...] = ()

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        for arrow in self.arrows:
            for name in sorted({arrow.start, arrow.end} - self.boxes.keys()):
                raise ValueError(f"an arrow names {name!r}, which is no box.{did_you_mean(name, self.boxes)}")
            if arrow.start == arrow.end:
                raise ValueError(f"an arrow leads from {arrow.start!r} to itself; remove it.")
        owners: dict[tuple[int, int], str] = {}
        for name, box in self.boxes.items():
            for cell in product(
                range(box.column, box.column + box.columns), range(box.row, box.row + box.rows)
            ):
                if owners.setdefault(cell, name) != name:
                    raise ValueError(f"the boxes {owners[cell]!r} and {name!r} overlap; move one.")
        return self


class Diagrams(Contract):
    diagrams: dict[Name, Diagram] = Field(min_length=1, description="Each is drawn as <name>.svg.")


FORMATS = (Format("diagrams", Diagrams),)
