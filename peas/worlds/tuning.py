"""The learners' default settings for each world, which `tuning.toml` holds."""

import tomllib
from importlib import resources
from typing import TypeAlias

from peas.worlds.arguments import Json

Tuning: TypeAlias = dict[str, dict[str, Json]]  # settings, for each group of learners


def tuning_of(*worlds: str) -> Tuning:
    """The settings under these headings of `tuning.toml`. The later heading decides."""
    text = resources.files(__package__).joinpath("tuning.toml").read_text(encoding="utf-8")
    tables = tomllib.loads(text)
    tuning: Tuning = {}
    for world in worlds:
        for group, settings in tables[world].items():
            tuning[group] = tuning.get(group, {}) | settings
    return tuning
