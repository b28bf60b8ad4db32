"""What is shown beside an env's picture: the last action and the percept, in words."""

from collections.abc import Mapping, Sequence
from typing import SupportsFloat

import gymnasium as gym

from gridcore.env import GridEnv
from gridcore.jit import Array
from gridcore.wrappers import Env


class LastStep(gym.Wrapper[object, int, object, int]):
    """Remembers the latest observation, and the action that led to it, which is None at first."""

    last_action: int | None = None
    last_observation: object = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, object] | None = None
    ) -> tuple[object, dict[str, object]]:
        result = self.env.reset(seed=seed, options=options)
        self.last_action, self.last_observation = None, result[0]
        return result

    def step(self, action: int) -> tuple[object, SupportsFloat, bool, bool, dict[str, object]]:
        result = self.env.step(action)
        self.last_action, self.last_observation = action, result[0]
        return result


def progress_of(env: Env) -> Mapping[str, object]:
    """What the env's `info` says of the episode so far, if it can be asked."""
    return core.batch.info_one() if isinstance(core := env.unwrapped, GridEnv) else {}


def captioned(frame: Array, caption: str, notes: Sequence[str] = ()) -> Array:
    """The picture that an env has drawn of itself, with a caption under it."""
    from gridcore.drawing import compose  # first, since it silences the greeting of pygame

    # isort: split
    import pygame

    height, width = frame.shape[:2]
    picture = pygame.image.frombytes(frame[..., :3].tobytes(), (width, height), "RGB")
    return compose([picture], caption, notes=notes)
