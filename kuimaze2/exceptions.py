"""The course's exceptions."""


class KUIMazeError(Exception):
    """The base of the others."""


class NeedsResetError(KUIMazeError):
    """`step` was called before `reset`, or after the episode's end."""


class ResetImpossibleError(KUIMazeError):
    """`reset` has no state to start in."""
