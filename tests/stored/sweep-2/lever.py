import gymnasium as gym
from prizes import PRIZE


class Lever(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, float(PRIZE * action), True, False, {}


def pull(observation):
    return 1
