"""What all the worlds share: maps, their generators, and tabular models with their files."""

from gridcore.maps.files import as_map, load_map, load_scenario
from gridcore.maps.generators import LAYOUTS, generate
from gridcore.maps.gridmap import GridMap
from gridcore.models.files import load_model, save_model
from gridcore.models.mdp import TabularMDP
from gridcore.models.pomdp import TabularPOMDP

__all__ = [
    "LAYOUTS",
    "GridMap",
    "TabularMDP",
    "TabularPOMDP",
    "as_map",
    "generate",
    "load_map",
    "load_model",
    "load_scenario",
    "save_model",
]
