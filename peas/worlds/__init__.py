"""Worlds and their tasks. Only this package knows an env's id, class or insides."""

from peas.worlds.grid import show_belief
from peas.worlds.model_task import floor_plan_of
from peas.worlds.optima import BOUND, EXACT, Attainable, Optimum
from peas.worlds.registry import BUILT_IN, MAP_WORLD, from_format_1, register_task, task_of
from peas.worlds.task import Task, default_episodes, require_known_rules
from peas.worlds.toy_text import checking, table_digest
from peas.worlds.vacuum.task import attainable_as_planned
from peas.worlds.world import World

__all__ = [
    "BOUND",
    "BUILT_IN",
    "EXACT",
    "MAP_WORLD",
    "Attainable",
    "Optimum",
    "Task",
    "World",
    "attainable_as_planned",
    "checking",
    "default_episodes",
    "floor_plan_of",
    "from_format_1",
    "register_task",
    "require_known_rules",
    "show_belief",
    "table_digest",
    "task_of",
]
