"""The tasks of the two vacuum worlds. The theory behind their optima is in `agents.rational`."""

from peas.worlds.vacuum.task import (
    ROOM,
    TWO_CELL_STARTS,
    TWO_CELLS,
    RoomTask,
    TwoCellTask,
    clairvoyant,
)

__all__ = ["ROOM", "TWO_CELLS", "TWO_CELL_STARTS", "RoomTask", "TwoCellTask", "clairvoyant"]
