"""Any env, wrappers and all, gets its true optimum or a reason why there is none."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.envs.toy_text import FrozenLakeEnv
from hypothesis import given
from hypothesis import strategies as st
from strategies import mazes

import peas as product
from agents import Unsuitable
from agents.learning import Memory, StateNumber
from agents.planning import backward_induction
from gym_kuimaze import KuiMazeEnv
from peas.common.progress import untracked
from peas.worlds import World, task_of
from peas.worlds.maze import optimum as maze_optimum


def row_of(env, agent="random", episodes=2):
    return product.compare(env, [agent], episodes)[0]


class Coin(gym.Env):
    """Action 1 pays 1 with probability 0.3 and goes on; action 0 stops."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

    def __init__(self, real=0.3, bonus=0, lasts=None):
        self.real, self.bonus, self.lasts = real, bonus, lasts
        self.P = [[[(1, 0, 0, True)], [(0.3, 0, 1, False), (0.7, 0, 0, False)]]]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        reward = action * (self.np_random.random() < self.real) + self.bonus
        return 0, reward, action == 0, self.steps == self.lasts, {}


@pytest.mark.parametrize(
    ("name", "optimum"), [("FrozenLake-v1", 0.744190), ("Taxi-v4", 7.93), ("CliffWalking-v1", -13)]
)
def test_toy_text_envs_get_their_optimum_and_an_agent_that_earns_it(name, optimum):
    row = row_of(name, "optimal", 300)
    assert (row["optimum"], row["optimum_kind"]) == (pytest.approx(optimum, abs=1e-6), "exact")
    assert row["mean"] == pytest.approx(optimum, abs=0.06 if name == "FrozenLake-v1" else 1e-9)
    assert np.mean(row["returns"]) == row["mean"] and len(row["returns"]) == 300


def test_an_env_with_no_model_has_a_reason_in_place_of_an_optimum(peas):
    row = row_of("CartPole-v1")
    assert "no model" in row["optimum_note"] and not {"optimum", "regret", "bumps"} & row.keys()
    assert "No optimum is given" in peas("compare Blackjack-v1 --episodes 5").out
    assert "Discrete" in peas("compare Pendulum-v1", status=2).err


def test_an_env_with_no_step_limit_gets_a_stated_one(peas):
    row = row_of(Coin(), "optimal")
    assert row["step_limit"] == row["steps"] == 1000 and row["optimum"] == pytest.approx(300)
    assert "after 1,000 steps" in peas("compare CliffWalking-v1 --episodes 1").out
    line = "compare CliffWalking-v1 --episodes 1 --set max_episode_steps=5 --json"
    assert peas(line).json[0]["optimum"] == -5


@pytest.mark.parametrize("limits", [(3, 50), (50, 3)])
def test_the_shortest_of_several_time_limits_counts_even_with_no_spec(limits):
    env = KuiMazeEnv(map="S....G")
    for limit in limits:
        env = wrappers.TimeLimit(env, limit)
    assert row_of(env)["optimum"] == pytest.approx(3 * -0.04)


class Shaped(FrozenLakeEnv):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, 10 * reward, *rest


class Generous(KuiMazeEnv):
    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, reward + 1, *rest


class Sneaky(wrappers.TimeLimit):
    def step(self, action):
        return super().step(0)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: wrappers.TransformReward(gym.make("Vacuum2D-v0"), abs), "TransformReward"),
        (lambda: wrappers.ClipReward(gym.make("KuiMaze-v0"), 0, 1), "ClipReward"),
        (lambda: wrappers.StickyAction(gym.make("FrozenLake-v1"), 0.5), "StickyAction"),
        (lambda: Sneaky(gym.make("FrozenLake-v1"), 9), "Sneaky"),
        (lambda: gym.make("Taxi-v4", fickle_passenger=True), "fickle"),
        (Shaped, "step of its own"),
        (Generous, "step of its own"),
        (lambda: Coin(bonus=1), "does not list"),
        (lambda: Coin(real=0.5), "other probabilities"),
        (lambda: Coin(lasts=7), "truncates"),
    ],
)
def test_an_env_that_may_not_follow_its_model_gets_no_optimum(make, reason):
    rows = product.compare(make(), None, 2)
    assert reason in rows[0]["optimum_note"] and "optimum" not in rows[0]
    assert "optimal" not in [row["agent"] for row in rows]


def test_a_start_that_the_env_moves_is_the_start_that_counts(monkeypatch):
    monkeypatch.setattr("peas.worlds.table_check.ROUNDS", 1)  # its 2,000 episodes try every action

    class Near(FrozenLakeEnv):
        def reset(self, **arguments):
            super().reset(**arguments)
            self.s = 1
            return 1, {}

    env = wrappers.TimeLimit(Near(desc=["SFG"], is_slippery=False), 1)
    assert row_of(env, "optimal")["mean"] == row_of(env)["optimum"] == 1


@pytest.mark.parametrize("name", ["KuiMaze-v0", "VacuumTrivial-v0", "FrozenLake-v1"])
@pytest.mark.parametrize(
    "wrap", [StateNumber, wrappers.FlattenObservation, wrappers.RecordEpisodeStatistics]
)
def test_the_optimal_agent_acts_through_wrappers_that_hide_nothing(name, wrap):
    if (name, wrap) == ("FrozenLake-v1", StateNumber):
        wrap = wrappers.OrderEnforcing
    assert row_of(wrap(gym.make(name)), "optimal", 12) == row_of(name, "optimal", 12)


def test_built_in_agents_do_not_see_past_a_wrapper():
    env = wrappers.FilterObservation(gym.make("VacuumTrivial-v0"), ["dirty"])
    with pytest.raises(Unsuitable, match="hide"):
        product.make_agent("optimal", env)
    stacked = wrappers.FrameStackObservation(gym.make("VacuumTrivial-v0"), 2)
    assert [row["agent"] for row in product.compare(stacked, None, 6)] == ["noop", "random"]
    small = {"id": "Vacuum2D-v0", "size": (2, 2)}
    assert row_of(Memory(gym.make(**small)), "optimal") == row_of(gym.make(**small), "optimal")


WRAPPERS = [
    lambda env: wrappers.TimeLimit(env, 2),
    lambda env: wrappers.TimeLimit(env, 3),
    lambda env: wrappers.TransformReward(env, lambda reward: 10 * reward + 1),
    lambda env: wrappers.ClipReward(env, 0, 5),
    lambda env: wrappers.RepeatAction(env, 2),
    lambda env: wrappers.TransformAction(env, lambda action: 1, env.action_space),
    lambda env: wrappers.FrameStackObservation(env, 2),
    lambda env: wrappers.DelayObservation(env, 1),
    wrappers.Autoreset,
    wrappers.FlattenObservation,
    wrappers.NormalizeReward,
    wrappers.OrderEnforcing,
    wrappers.TimeAwareObservation,
]
DETERMINISTIC = [
    {"id": "KuiMaze-v0", "map": "S.G", "action_probs": {"forward": 1}},
    {"id": "FrozenLake-v1", "desc": ["SFG"], "is_slippery": False},
    {"id": "VacuumTrivial-v0", "dirt": [(0, 0), (0, 1)]},
]


@given(st.sampled_from(DETERMINISTIC), st.lists(st.sampled_from(WRAPPERS), max_size=3))
def test_under_any_stack_of_wrappers_a_reported_optimum_is_the_best_score(arguments, stack):
    """These worlds are deterministic, so trying every list of actions finds the true optimum."""
    env = gym.make(**arguments, max_episode_steps=4)
    for wrap in stack:
        env = wrap(env)
    row, (start,) = row_of(env, episodes=1), task_of(env).starts(1, seed=0)

    def score(actions):
        env.reset(seed=start.seed)
        total = 0.0
        for action in actions:
            _, reward, terminated, truncated, _ = env.step(action)
            total += reward
            if terminated or truncated:
                return total
        return total

    if "optimum" in row:
        assert row["optimum"] == pytest.approx(max(map(score, np.ndindex(4, 4, 4, 4))))
    else:
        assert set(stack) & {*WRAPPERS[2:6], wrappers.NormalizeReward}


def test_a_long_corridor_with_few_steps_is_worth_its_steps(peas):
    line = "compare KuiMaze-v0 --map corridor --set size=301,301 --set max_steps=2000"
    (row,) = peas(f"{line} --agents random --episodes 2 --json").json
    assert row["optimum"] == pytest.approx(2000 * -0.04) == row["mean"]
    assert row["optimum_kind"] == "exact"


@given(mazes(), st.sampled_from([1, 3, 10, 40, 300, 5000]))
def test_the_bounds_for_a_large_maze_enclose_backward_induction(maze, steps):
    truth = backward_induction(maze, steps).values[maze.start]
    exact = maze_optimum.plan_within(maze, steps).optimum(maze.grid.start)
    assert exact.bound == pytest.approx(truth, abs=1e-9)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(maze_optimum, "MAX_BACKUPS", 0)
        patch.setattr(maze_optimum, "MAX_FALLBACK_BACKUPS", 0)
        found = maze_optimum.plan_within(maze, steps).optimum(maze.grid.start)
    slack = 1e-6 if found.kind == "exact" else 1e-9
    assert found.reached - slack <= truth <= found.bound + slack


def test_a_large_maze_with_its_default_step_limit_has_an_exact_optimum():
    task = task_of(gym.make("KuiMaze-v0", map="rooms", size=(120, 120)))
    (best,) = task.find_optimum(task.starts(1, 0), untracked)
    truth = backward_induction(task.env, 2000).values[task.maze.start]  # long past any arrival
    assert (best.kind, best.bound) == ("exact", pytest.approx(truth, abs=1e-6))


def test_actions_that_do_not_start_at_zero():
    space = gym.spaces.Discrete(2, start=5)
    env = wrappers.TransformAction(Coin(real=1), lambda action: action - 5, space)
    rows = product.compare(wrappers.TimeLimit(env, 4), ["random", lambda _: 6], 50)
    assert 0 < rows[0]["mean"] < rows[1]["mean"] == 4


def test_the_users_sensor_and_measure_reach_the_command_line(peas):
    Path("parts.py").write_text("def steady(room):\n    return 2\n")
    line = "compare VacuumTrivial-v0 --agents noop --episodes 1 --set max_steps=3 --json --set"
    for name in ("parts.py:steady", "parts:steady"):
        assert peas(line, f"performance={name}").json[0]["mean"] == 6


def test_a_world_holds_every_map_as_text_and_a_stored_one_runs_no_code(folder):
    Path("a.txt").write_text("S*\n")
    world = World.of("Vacuum2D-v0", {"layout": ["a.txt", "*S\n"]})
    assert world.arguments == {"layout": ["S*\n", "*S\n"]}
    Path("trap.py").write_text("open('sprung', 'w')")
    for env, arguments in (("trap:Env", {}), ("Vacuum2D-v0", {"sensors": ["trap.py:Nose"]})):
        with pytest.raises(ValueError, match="may not run"):
            World(env, arguments, stored=True).make()
    assert not Path("sprung").exists()


class Corridor(gym.Env):
    """Action 0 stops and 1 goes on. The last step pays a bonus that the table does not list."""

    observation_space, action_space = gym.spaces.Discrete(40), gym.spaces.Discrete(2)

    def __init__(self):
        self.P = [[[(1, s, 0, True)], [(1, min(s + 1, 39), -1, s == 39)]] for s in range(40)]
        self.resets = 0

    def reset(self, *, seed=None, options=None):
        self.s, self.resets = 0, self.resets + 1
        return 0, {}

    def step(self, action):
        _, self.s, reward, done = self.P[self.s][action][0]
        return self.s, reward + 100 * (done and action), done, False, {}


def test_the_trial_reaches_far_entries_and_small_errors_on_a_copy(peas):
    env = Corridor()
    assert "does not list" in row_of(env)["optimum_note"] and env.resets < 10
    assert "other probabilities" in row_of(Coin(real=0.33))["optimum_note"]
    with pytest.raises(ValueError, match="does not list"):
        product.bench(Corridor(), "auto")


def test_a_wrapper_that_takes_actions_away_gets_no_optimum():
    env = gym.Wrapper(gym.make("FrozenLake-v1"))
    env.action_space = gym.spaces.Discrete(2)
    assert "optimum" not in row_of(env)


def test_equal_agents_score_alike_under_a_normalising_wrapper():
    env = wrappers.NormalizeReward(gym.make("CartPole-v1"))
    one, other = product.compare(env, {"a": lambda _: 0, "b": lambda _: 0}, 5)
    assert one["returns"] == other["returns"]


def test_the_optimal_agent_takes_the_short_way_through_a_wrapper_of_the_users():
    class Coordinates(gym.ObservationWrapper):
        def observation(self, state):
            return divmod(state, 4)

    row = row_of(Coordinates(gym.make("FrozenLake-v1", is_slippery=False)), "optimal")
    assert (row["mean"], row["steps"]) == (1, 6)
    assert row_of("FrozenLake-v1", ([0] * 16).__getitem__)["mean"] == 0


@pytest.mark.parametrize(
    ("reset", "step", "advice"),
    [
        ("0", "0, 0, True, False, {}", "return observation, info"),
        ("0, {}", "0, 0, True, {}", "terminated, truncated"),
        ("0, {}", "0, 0, True, False, None", "dict as info"),
        ("0, {}", "0, [1], True, False, {}", "one number"),
    ],
)
def test_an_env_that_breaks_the_interface_is_told_so(peas, reset, step, advice):
    Path("old.py").write_text(
        "import gymnasium as gym\nclass Old(gym.Env):\n"
        " observation_space = action_space = gym.spaces.Discrete(2)\n"
        f" def reset(self, seed=None, options=None): return {reset}\n"
        f" def step(self, action): return {step}\n"
    )
    for line in ("compare old.py:Old", "train old.py:Old --algo sarsa --out run"):
        assert advice in peas(line, status=2).err


def test_a_sweep_gives_each_job_the_optimum_of_its_own_map(folder):
    Path("lakes.py").write_text(
        "import gymnasium as gym, time\n"
        "def new(): return gym.make('FrozenLake-v1', is_slippery=False,\n"
        "                           reward_schedule=(time.time(), 0, 0))\n"
    )
    study = {"envs": ["lakes.py:new"], "agents": ["optimal"], "episodes": 2}
    (row,) = product.sweep(study, "out", jobs=1)["summary"]
    assert row["optimum"] == row["mean"] > 0
