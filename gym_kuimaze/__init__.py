"""The stochastic maze MDP. Importing this package registers its ids, such as `KuiMaze-v0`."""

from gridcore import register_world
from gridcore.registration import register
from gym_kuimaze.env import KuiMazeEnv, KuiMazeVectorEnv
from gym_kuimaze.keys import Keys
from gym_kuimaze.maze import TEXTBOOK_MAP, Maze, Rewards
from gym_kuimaze.sensors import SENSORS, Place, Sensor
from gym_kuimaze.states import Action, State
from gym_kuimaze.suite import KEY_CHAIN, MAZES
from gym_kuimaze.t_chain import TMazeChain
from gym_kuimaze.t_maze import TMaze

register(
    "KuiMaze-v0",
    entry_point="gym_kuimaze:KuiMazeEnv",
    vector_entry_point="gym_kuimaze:KuiMazeVectorEnv",
    reward_threshold=0.67,  # 95% of the optimum, rounded down
)
for _id, _arguments in MAZES.items():
    register(_id, "gym_kuimaze:KuiMazeEnv", "gym_kuimaze:KuiMazeVectorEnv", arguments=_arguments)
register_world("MazeKeys-v0", Keys)
register_world("MazeKeysChain-v0", Keys, **KEY_CHAIN)
register_world("TMaze-v0", TMaze)
register_world("TMazeChain-v0", TMazeChain)

__all__ = [
    "SENSORS",
    "TEXTBOOK_MAP",
    "Action",
    "KuiMazeEnv",
    "KuiMazeVectorEnv",
    "Maze",
    "Place",
    "Rewards",
    "Sensor",
    "State",
]
