"""What all the worlds share: maps, tabular models with their files, and worlds from rules."""

from gridcore.maps.files import as_map, load_map, load_scenario
from gridcore.maps.generators import LAYOUTS, generate
from gridcore.maps.gridmap import GridMap
from gridcore.model_env import ModelEnv, ModelVectorEnv, register_world
from gridcore.models.files import load_model, save_model
from gridcore.models.mdp import TabularMDP
from gridcore.models.pomdp import TabularPOMDP
from gridcore.models.rules import Rules

__all__ = [
    "LAYOUTS",
    "GridMap",
    "ModelEnv",
    "ModelVectorEnv",
    "Rules",
    "TabularMDP",
    "TabularPOMDP",
    "as_map",
    "generate",
    "load_map",
    "load_model",
    "load_scenario",
    "register_world",
    "save_model",
]
