"""What the built-in worlds offer by name, for `peas list`."""

from gridcore import LAYOUTS
from gym_vacuum import MEASURES, SENSORS
from peas.worlds.registry import BUILT_IN
from peas.worlds.suite import TASKS


def envs() -> dict[str, str]:
    """Each built-in env's id, with the first line of its description."""
    return {name: str(task.env_class.__doc__).partition("\n")[0] for name, task in BUILT_IN.items()}


def suite() -> dict[str, str]:
    """Each id of the RL benchmark, with what makes it difficult."""
    return {name: task.difficulty for name, task in TASKS.items()}


def parts() -> dict[str, list[str]]:
    """The names that the envs' arguments take, by kind."""
    return {"layouts": list(LAYOUTS), "sensors": list(SENSORS), "measures": list(MEASURES)}
