"""What the built-in worlds offer by name, for `peas list`."""

import gymnasium as gym

from gridcore import LAYOUTS
from gym_vacuum import MEASURES, SENSORS
from peas.worlds.registry import BUILT_IN
from peas.worlds.suite import SUITE, TASKS

FROM_RULES = ("VacuumBattery-v0", "MazeKeys-v0", "TMaze-v0")


def envs() -> dict[str, str]:
    """Each built-in env's id, with the first line of its description."""
    classes: dict[str, object] = {name: task.env_class for name, task in BUILT_IN.items()}
    classes |= {name: gym.spec(name).kwargs["model"] for name in FROM_RULES}
    return {name: str(source.__doc__).partition("\n")[0] for name, source in classes.items()}


def suite() -> dict[str, str]:
    """Each id of the RL benchmark, with what makes it difficult."""
    return {name: TASKS[name].difficulty for name in SUITE}


def quick_checks() -> dict[str, str]:
    """The other ids that `peas suite --tasks` can name."""
    return {name: task.difficulty for name, task in TASKS.items() if name not in SUITE}


def parts() -> dict[str, list[str]]:
    """The names that the envs' arguments take, by kind."""
    return {"layouts": list(LAYOUTS), "sensors": list(SENSORS), "measures": list(MEASURES)}
