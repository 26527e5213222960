"""What the page may ask for, with the limits of each value, and what it is told of a call."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from fastpam.review.calls import Call
from fastpam.review.queries import Filter, Order, Position
from fastpam.survey import Survey

LONGEST_VIEW_S = 300
Number = Annotated[int, Field(ge=0, lt=2**53)]
Value = Annotated[float, Field(ge=-1e9, le=1e9)]
Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
# Each call's id, and the last action on it that the page knows of.
Versions = Annotated[list[tuple[Number, Number]], Field(max_length=500)]
Points = Annotated[list[tuple[Value, Value]], Field(min_length=1, max_length=50_000)]


class Message(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class Listing(Filter):
    order: Order = "time"
    after_group: str = ""
    after_key: float = 0
    after_id: Number | None = None
    size: int = Field(48, ge=1, le=500)

    def after(self) -> Position | None:
        return None if self.after_id is None else (self.after_group, self.after_key, self.after_id)

    def filter(self) -> Filter:
        return Filter(**self.model_dump(include=set(Filter.model_fields)))


class Place(Message):
    """Times count from the start of the file ``file_id``, and may reach into the files that touch it."""

    file_id: Number
    channel: Number


class Span(Place):
    start_s: Value
    end_s: Value

    @model_validator(mode="after")
    def _fits(self) -> "Span":
        if not 0 < self.end_s - self.start_s <= LONGEST_VIEW_S + 1:
            raise ValueError(f"a span must end after it starts, by {LONGEST_VIEW_S} s at most")
        return self

    def shifted(self, offset_s: float) -> tuple[float, float]:
        return self.start_s + offset_s, self.end_s + offset_s


class Area(Span):
    low_hz: Value
    high_hz: Value


class Spectrogram(Area):
    columns: int = Field(ge=1, le=4096)
    rows: int = Field(ge=1, le=4096)
    frame_s: float = Field(ge=0.0005, le=0.1)
    flatten: bool = True


class Sound(Area):
    slowed: float = Field(ge=1, le=64)


class Change(Message):
    calls: Versions


class Decision(Change):
    review: Literal["accepted", "rejected", "unsure"] | None


class Relabelling(Change):
    label: Label


class Note(Change):
    note: Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)]


class Shape(Place):
    """Of the call given or, with none, of a new one that has ``label``."""

    calls: Versions = Field(default_factory=list)
    label: Label = "whistle"


class Box(Shape, Area):
    trace: bool


class Line(Shape):
    points: Points


class Split(Shape):
    time_s: Value


class Marking(Span):
    complete: bool


class Undoing(Message):
    action_id: Number
    undone: bool = True


def described(survey: Survey, calls: Sequence[Call]) -> list[dict[str, Any]]:
    """Each with its file's name and rate, and with what was predicted."""
    files = {file.id: file for file in survey.files({call.file_id for call in calls})}
    query = "SELECT id, label, origin FROM detections WHERE id IN (SELECT value FROM json_each(?))"
    predictions = {row[0]: row[1:] for row in survey.query(query, (str([call.id for call in calls]),))}
    return [
        vars(call)
        | dict(zip(("first_label", "origin"), predictions[call.id], strict=True))
        | {"file": files[call.file_id].name, "sample_rate": files[call.file_id].sample_rate}
        for call in calls
    ]
