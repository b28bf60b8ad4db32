"""An env's table `P` is its own word, so the episodes that are played are checked against it."""

import itertools
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from studies import without_processes

import peas as product
from agents.planning import solve
from peas.worlds import table_check


class Walk(gym.Env):
    """From state s, the best walk to the end scores s - 9."""

    observation_space, action_space = spaces.Discrete(10), spaces.Discrete(2)

    def __init__(self, draw=lambda seed: 0, jump=None):
        self.draw, self.jump = draw, jump
        moves = [(max(s - 1, 0), min(s + 1, 9)) for s in range(10)]
        self.P = [[[(1.0, after, -1.0, after == 9)] for after in pair] for pair in moves]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = int(self.draw(seed))
        return self.state, {}

    def step(self, action):
        jumps = (self.state, action) == self.jump
        self.state = 9 if jumps else self.P[self.state][action][0][1]
        return self.state, -1.0, self.state == 9, False, {}


@pytest.fixture(autouse=True)
def no_trial(monkeypatch):
    """The trial would find these faults in so small a table, as it cannot in a large one."""
    monkeypatch.setattr(table_check, "ROUNDS", 0)


def right(state):
    return 1


@pytest.mark.parametrize(
    "draw",
    [
        lambda seed: np.random.randint(9),  # noqa: NPY002
        lambda seed: np.random.RandomState(seed).randint(9),
        lambda seed, turns=itertools.count(): next(turns) % 7,  # noqa: B008
    ],
)
def test_the_optimum_is_for_the_starts_that_each_agent_played(draw):
    for row in product.compare(Walk(draw), ["optimal", right], 10, seed=3):
        assert len(set(row["returns"])) > 1 and row["regret"] == row["regret_ci95"] == 0
        assert row["optimum"] == pytest.approx(row["mean"]) == row["attainable"]["high"]


def test_a_few_episodes_of_taxi_have_the_optimum_of_their_own_starts():
    (row,) = product.compare("Taxi-v4", ["optimal"], 7)
    assert row["optimum"] == pytest.approx(row["mean"])


def test_one_agents_step_withdraws_the_optimum_from_every_row():
    env = wrappers.RecordEpisodeStatistics(walk := Walk(jump=(3, 0)))
    rows = product.compare(env, ["optimal", lambda state: int(state < 3)], 2)
    assert [row["mean"] for row in rows] == [-9, -4] and env.env is walk
    for row in rows:
        assert not {"optimum", "regret", "attainable"} & row.keys()
        assert "in state 3, action 0 led to state 9" in row["optimum_note"]


def test_a_table_that_the_env_rewrites_later_is_refuted():
    class Shifting(Walk):
        def reset(self, *, seed=None, options=None):
            if seed == 2:
                self.P[0][1] = [(1.0, 5, -1.0, False)]
            return super().reset(seed=seed)

    assert "led to state 5" in product.compare(Shifting(), [right], 3)[0]["optimum_note"]


class Toss(gym.Env):
    action_space, observation_space = spaces.Discrete(2), spaces.Tuple([spaces.Discrete(1)])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return (0,), {}

    def step(self, action):
        won = self.np_random.random() < (0.25, 0.75)[action]
        return (0,), np.array([float(won), -1.0]), True, False, {}


class Tabled(gym.Wrapper):
    def __init__(self, odds=(0.25, 0.75)):
        super().__init__(Toss())
        self.observation_space = spaces.Discrete(1)
        self.P = [[[(p, 0, 1.0, True), (1 - p, 0, 0.0, True)] for p in odds]]

    def reset(self, **arguments):
        return 0, self.env.reset(**arguments)[1]

    def step(self, action):
        _, rewards, *rest = self.env.step(action)
        return 0, rewards[0], *rest


def test_a_table_on_a_wrapper_describes_all_that_is_inside_it():
    assert solve(Tabled()).values[0] == pytest.approx(0.75)
    for env in (Tabled(), wrappers.FlattenObservation(Tabled())):
        assert product.compare(env, ["optimal"], 5)[0]["optimum"] == 0.75
    doubled = wrappers.TransformReward(Tabled(), lambda reward: 2 * reward)
    assert "TransformReward" in product.compare(doubled, ["random"], 5)[0]["optimum_note"]


def test_the_frequencies_of_the_scored_steps_are_checked_too():
    (row,) = product.compare(Tabled(odds=(0.25, 0.4)), [right], 300)
    assert "other probabilities" in row["optimum_note"]


def test_a_wrapper_may_make_one_number_of_a_vector_of_rewards():
    (row,) = product.compare(wrappers.TransformReward(Toss(), sum), [right], 400)
    assert row["mean"] == pytest.approx(0.75 - 1, abs=row["ci95"] * 2)


def test_a_users_reset_gets_seeds_of_32_bits_and_ours_keep_theirs():
    class Legacy(gym.Wrapper):
        def reset(self, *, seed=None, options=None):
            self.noise = np.random.RandomState(seed)
            return super().reset(seed=seed, options=options)

    assert "mean" in product.compare(Legacy(gym.make("KuiMaze-v0")), ["random"], 2, seed=9)[0]
    task = product.worlds.task_of(Legacy(gym.make("KuiMaze-v0")))
    scored = [start.seed for seed in range(1, 50) for start in task.starts(20, seed)]
    assert len(set(scored)) == len(scored) and task.training_seed(0, 0) + 2**16 < min(scored)
    assert product.worlds.task_of(gym.make("KuiMaze-v0")).starts(1, 9)[0].seed == 9 * 2**32


@without_processes()  # a worker would run the trial
def test_a_sweep_checks_its_episodes_as_compare_does(folder):
    Path("walks.py").write_text(
        "import gymnasium as gym, numpy as np\n"
        "class Walk(gym.Env):\n"
        "    observation_space, action_space = gym.spaces.Discrete(5), gym.spaces.Discrete(1)\n"
        "    P = [[[(1.0, 0, float(s), True)]] for s in range(5)]\n"
        "    def __init__(self, liar=False): self.liar, self.episodes = liar, 0\n"
        "    def reset(self, *, seed=None, options=None):\n"
        "        self.s, self.lies = np.random.randint(5), self.liar and seed == 3\n"
        "        return self.s, {}\n"
        "    def step(self, action): return 0, self.s + self.lies, True, False, {}\n"
    )
    study = {"envs": ["walks.py:Walk"], "agents": ["random"], "episodes": 9, "seeds": 2}
    honest, liar = product.sweep(study | {"vary": {"liar": [False, True]}}, "out", jobs=1)[
        "summary"
    ]
    assert honest["optimum"] == pytest.approx(honest["mean"])
    assert "optimum" not in liar and "does not list" in liar["optimum_note"]
