"""The words of a file in Cassandra's format, with the line of each for error messages."""

import functools
import math
from collections import deque
from collections.abc import Iterable
from decimal import Decimal

from gridcore.errors import InputError

# A comment that begins so holds what the format cannot say. Other programs pass over it.
NOTE = "# peas-gym:"
NOTES_FORMAT = 2  # notes that name no format are of the format 1
KEYWORDS = ("discount", "values", "states", "actions", "observations", "start", "T", "O", "R")


class Words:
    """A stream of words, in which a colon is a word too. The empty word stands for the end."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._lines = enumerate(lines, start=1)
        self._ahead: deque[str] = deque()
        self._lines_ahead: deque[int] = deque()
        self.line = 1  # of the last word that was taken
        self.numeral = ""  # the last number that was taken, as it is written
        self.notes: list[tuple[int, list[str]]] = []  # the line and the words of each

    def peek(self, skip: int = 0) -> str:
        while len(self._ahead) <= skip:
            number, text = next(self._lines, (0, ""))
            if not number:
                return ""
            if text.lstrip().startswith(NOTE):
                self.notes.append((number, text.partition(NOTE)[2].split()))
            words = text.partition("#")[0].replace(":", " : ").split()
            self._ahead.extend(words)
            self._lines_ahead.extend([number] * len(words))
        return self._ahead[skip]

    def take(self) -> str:
        if not self._ahead and not self.peek():
            return ""
        self.line = self._lines_ahead.popleft()
        return self._ahead.popleft()

    def take_if(self, word: str) -> bool:
        return (self._ahead[0] if self._ahead else self.peek()) == word and bool(self.take())

    def take_list(self) -> list[str]:
        """The words up to the next statement."""
        found = []
        while not self.at_statement():
            found.append(self.take())
        return found

    def at_statement(self) -> bool:
        """Whether a statement, or the end, comes next. A state may be called R or start."""
        if self.peek() == "start" and self.peek(1) in ("include", "exclude"):
            return self.peek(2) == ":"
        return self.peek() in ("", ":") or self.peek(1) == ":"

    def take_number(self, what: str) -> float:
        word = self.take()
        word += self.take() if word in ("+", "-") else ""
        if math.isnan(number := number_in(word)):
            raise self.unexpected(word, what)
        self.numeral = word
        return number

    def unexpected(self, word: str, what: str) -> InputError:
        found = repr(word[:40]) if word else "the end of the file"
        return self.error(f"expected {what}, and found {found}")

    def error(self, message: str) -> InputError:
        return InputError(f"line {self.line}: {message}")


def number_in(word: str) -> float:
    """The number that a word spells, or NaN."""
    try:
        return math.nan if "_" in word else float(word)
    except ValueError:
        return math.nan


@functools.lru_cache(4096)
def rounding_error(numeral: str) -> float:
    """How far rounding may have moved a probability: half a unit of its last decimal place.

    A short one, such as 0.5, is taken to be right to four places, and 0 to be exact.
    """
    if not float(numeral):
        return 0.0
    return 0.5 * 10.0 ** min(int(Decimal(numeral).as_tuple().exponent), -4)
