"""What a stored row must hold in order to be used."""

import json
from typing import Literal

from pydantic import BaseModel, ConfigDict

from peas.common.files import Row

# Reasons to set a row aside.
DAMAGED, RETUNED = "the stored data is damaged", "the default settings have changed"


class _StoredRow(BaseModel):
    model_config = ConfigDict(strict=True)

    env: str
    kind: Literal["agent", "train", "plan", "optimum"]
    agent: str
    seed: int
    mean: float = 0.0
    seconds: float = 0.0
    optimum: float = 0.0
    optimum_kind: str = ""
    optimum_note: str = ""
    returns: tuple[float, ...] | list[float] = ()
    run: str = ""
    error: str = ""


def parse_row(text: str) -> Row | None:
    """The row that was stored as this JSON, or None if it is damaged."""
    try:
        row = json.loads(text)
        _StoredRow.model_validate(row)
    except (ValueError, TypeError, RecursionError):
        return None
    complete = [{"error"}, {"mean", "seconds"}]
    if row["kind"] == "optimum":
        complete = [{"error"}, {"optimum", "optimum_kind"}, {"optimum_note"}]
    return row if any(keys <= row.keys() for keys in complete) else None
