"""Whether a trained agent takes its best action or samples one, decided by trying both."""

from contextlib import closing

import numpy as np

from agents import run_episode
from agents.learning.learner import State
from peas.training.run import Run
from peas.worlds import default_episodes
from peas.worlds.seeding import seed_globals

_SHARE = 0.2  # the trial may take this many steps for each step of training
_FEWEST_PAIRS = 4  # of episodes, however short the training


def greedy_is_better(run: Run, state: State, steps: int) -> bool:
    """Play the same training episodes in both ways, after `steps` steps of training.

    A sampling agent makes random mistakes, and a greedy one can go round in circles where states
    look alike. Greedy wins unless sampling is ahead by more than one standard error.
    """
    task = run.as_learned(run.task)
    agents = [run.agent(task, state, greedy) for greedy in (True, False)]
    first, steps_left = task.training_seed(run.seed, steps), _SHARE * steps
    gains: list[float] = []  # of sampling over greedy, in each episode
    with closing(task.make()) as env:
        for seed in range(first, first + max(default_episodes(task), _FEWEST_PAIRS)):
            episodes = []
            for agent in agents:
                seed_globals(env, seed)
                episodes.append(run_episode(env, agent, seed))
            greedy, sampled = episodes
            gains.append(sampled.score - greedy.score)
            steps_left -= greedy.steps + sampled.steps
            if len(gains) >= _FEWEST_PAIRS and steps_left <= 0:
                break
    return bool(np.mean(gains) <= np.std(gains) / np.sqrt(len(gains)))
