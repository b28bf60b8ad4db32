import itertools

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from hypothesis import given
from hypothesis import strategies as st
from strategies import seeds

from agents import ModelBasedAgent, Unsuitable, run_episode
from agents.learning import Memory, StateNumber, VectorMemory, VectorStateNumber
from agents.learning.numbering import Numbering
from agents.learning.registry import LEARNERS
from agents.learning.tabular import QLearning
from agents.planning import evaluate_policy
from agents.rational import expectation, expected_score
from peas import compare
from peas.training import Run, new_learner, tuned_settings
from peas.worlds import BUILT_IN, World, starts

ROOM = {"size": (3, 4), "max_steps": 9}
TABULAR = ("q-learning", "sarsa", "expected-sarsa")


def trained(world, **changes):
    settings = tuned_settings(world, changes)
    learner = new_learner(Run(world, settings))
    while learner.steps < settings.steps:
        learner.learn()
    return learner.agent(world.make(), settings.own(), learner.state())


@given(st.sampled_from([(5, 5), (1, 60), (60, 2)]), seeds)
def test_the_memory_holds_just_what_was_visited_and_bumped(size, seed):
    arguments = {"layout": "open" if 60 in size else "random", "size": size, "max_steps": 999}
    env = Memory(gym.make("Vacuum2D-v0", dirt_return=1e-9, **arguments))
    env.reset(seed=seed)
    rng, steps = np.random.default_rng(seed), [(-1, 0), (0, 1), (1, 0), (0, -1)]
    here = env.unwrapped.room().position
    visited, walls = {here}, set()
    for action in rng.choice(6, 150, p=rng.dirichlet([0.5] * 6)):
        seen = env.step(action)[0]
        if seen["bump"]:
            walls.add(tuple(np.add(here, steps[action])))
        visited.add(here := env.unwrapped.room().position)
    frontier = {(r + dr, c + dc) for r, c in visited for dr, dc in steps} - visited - walls
    for plane, cells in zip(seen["memory"], (visited, walls, frontier), strict=True):
        offsets = {(r - here[0] + 3, c - here[1] + 3) for r, c in cells}
        assert set(map(tuple, np.argwhere(plane))) == offsets & set(np.ndindex(7, 7))
    blocks = {((r - here[0] + 10) // 3, (c - here[1] + 10) // 3) for r, c in frontier}
    assert set(map(tuple, np.argwhere(seen["memory_far"]))) == blocks & set(np.ndindex(7, 7))


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    ("single", "vector", "name", "arguments"),
    [
        (Memory, VectorMemory, "Vacuum2D-v0", ROOM),
        (StateNumber, VectorStateNumber, "Vacuum2D-v0", ROOM | {"sensors": ["location", "walls"]}),
        (StateNumber, VectorStateNumber, "KuiMaze-v0", {"max_steps": 9}),
    ],
)
def test_vector_wrappers_match_single_ones(mode, single, vector, name, arguments):
    native = vector(gym.make_vec(name, 4, autoreset_mode=mode, **arguments))
    sync = gym.make_vec(name, 4, "sync", {"autoreset_mode": mode}, [single], **arguments)
    np.testing.assert_equal(native.reset(seed=0)[0], sync.reset(seed=0)[0])
    for actions in np.random.default_rng(0).integers(native.single_action_space.n, size=(40, 4)):
        ours, theirs = native.step(actions), sync.step(actions)
        assert ours[0] in native.observation_space
        np.testing.assert_equal(ours[:4], theirs[:4])
        np.testing.assert_equal(*(list(step[4].get("final_obs", [])) for step in (ours, theirs)))
        if mode is AutoresetMode.DISABLED and (ended := ours[2] | ours[3]).any():
            np.testing.assert_equal(
                *(e.reset(options={"reset_mask": ended})[0] for e in (native, sync))
            )


def mirror(seen):
    row, column = seen["position"]
    return {"position": np.array([row, 3 - column])}


def test_a_position_in_a_wall_is_an_error_and_not_the_last_state():
    class Mirrored(gym.Wrapper):
        def reset(self, **arguments):
            return mirror(self.env.reset(**arguments)[0]), {}

    with pytest.raises(ValueError, match="in a wall"):
        StateNumber(Mirrored(gym.make("KuiMaze-v0"))).reset(options={"start": (1, 2)})


def test_a_table_by_state_plays_the_same_under_a_wrapper_that_keeps_positions():
    env = gym.wrappers.TransformObservation(gym.make("KuiMaze-v0"), dict, None)
    best = np.arange(11) % 4
    agent = QLearning.agent(env, QLearning.Settings(), {"q": np.eye(4)[best]})
    cells = env.unwrapped.maze.positions
    assert [np.argmax(agent.chances({"position": cell})) for cell in cells] == best.tolist()


def test_state_numbers_follow_get_states():
    env = StateNumber(gym.make("KuiMaze-v0"))
    cells = env.unwrapped.get_states()
    assert [env.reset(options={"start": cell})[0] for cell in cells] == list(range(11))


@pytest.mark.parametrize("vector", [False, True])
@pytest.mark.parametrize(("mirrored", "count"), [(False, 11), (True, 12)])
def test_walls_get_numbers_under_a_wrapper_that_may_change_positions(vector, mirrored, count):
    def make():
        env = gym.make("KuiMaze-v0", sensors=["position", "walls"])
        env = gym.wrappers.FilterObservation(env, ["position"])
        return gym.wrappers.TransformObservation(env, mirror, None) if mirrored else env

    env = VectorStateNumber(gym.vector.SyncVectorEnv([make])) if vector else StateNumber(make())
    cells = make().unwrapped.get_states()
    numbers = [int(np.sum(env.reset(options={"start": cell})[0])) for cell in cells]
    assert (env.single_observation_space if vector else env.observation_space).n == count
    assert numbers == ([4 * r + 3 - c for r, c in cells] if mirrored else list(range(11)))


@given(st.lists(st.tuples(st.integers(1, 4), st.integers(-5, 5)), min_size=3, max_size=3))
def test_each_observation_gets_a_number_of_its_own(digits):
    (n, low), *rest = digits
    sizes, starts = zip(*rest, strict=True)
    inner = gym.spaces.Dict(x=gym.spaces.MultiDiscrete(sizes, start=starts))
    numbering = Numbering(gym.spaces.Tuple([gym.spaces.Discrete(n, start=low), inner]))
    readings = itertools.product(*(range(start, start + size) for size, start in digits))
    numbers = [numbering.one((a, {"x": np.array([b, c])})) for a, b, c in readings]
    assert numbers == list(range(numbering.count))


def test_the_memory_keeps_the_optimum():
    env = gym.make("Vacuum2D-v0", **ROOM)
    bare, wrapped = (compare(e, ["random"], 3)[0]["optimum"] for e in (env, Memory(env)))
    assert bare == wrapped


def test_wrappers_refuse_worlds_that_they_do_not_suit():
    with pytest.raises(Unsuitable, match="bump"):
        Memory(gym.make("KuiMaze-v0"))
    with pytest.raises(Unsuitable, match="table cannot hold"):
        StateNumber(gym.make("Vacuum2D-v0", sensors=["map"]))


@pytest.mark.parametrize("name", BUILT_IN)
@pytest.mark.parametrize("algo", ["PPO", "A2C", "DQN"])
def test_plain_stable_baselines_trains_on_every_id(name, algo):
    import stable_baselines3

    env = gym.make(name)
    short = {"n_steps": 64} if algo == "PPO" else {}
    model = getattr(stable_baselines3, algo)("MultiInputPolicy", env, seed=0, **short).learn(128)
    action, _ = model.predict(env.reset(seed=0)[0])
    assert type(env.step(action)[1]) is float


@pytest.mark.parametrize("algo", LEARNERS)
def test_every_learner_reaches_the_optimum_in_two_cells(algo, monkeypatch):
    monkeypatch.setattr(expectation, "REPLAYED_EPISODES", 60)  # ten from each start
    world = World("VacuumTrivial-v0", {})
    fewer = {"steps": 8000} if algo in ("ppo", "recurrent-ppo", "dqn") else {}
    score = expected_score(world.make().unwrapped.prior_model(), trained(world, algo=algo, **fewer))
    assert score == pytest.approx(38 / 3)


@pytest.mark.parametrize("algo", TABULAR)
def test_tabular_learners_solve_the_textbooks_maze(algo):
    world = World("KuiMaze-v0", {})
    agent, maze = trained(world, algo=algo, steps=1_000_000), world.make().unwrapped.maze
    policy = [agent.chances({"position": cell}) for cell in maze.positions]
    assert evaluate_policy(maze, policy)[maze.start] > 0.7053 - 0.02


def test_tabular_learners_look_ahead_at_truncation_but_not_at_termination():
    # Each episode is one step long. Were that an end, every value would be -0.04.
    world = World("KuiMaze-v0", {"map": "S\n", "max_steps": 1})
    changes = {"algo": "q-learning", "envs": 64, "gamma": 0.5, "learning_rate": 0.5}
    learner = new_learner(Run(world, tuned_settings(world, changes)))
    for _ in range(10):
        learner.learn()
    assert learner.q == pytest.approx(-0.04 / (1 - 0.5))


def test_ppo_with_memory_passes_the_model_based_agent():
    world = World("Vacuum2D-v0", {"size": [4, 4]})
    agents = {"ppo": trained(world, algo="ppo", memory=True, steps=30_000)}
    agents["model-based"] = ModelBasedAgent.for_env(env := world.make())
    ours, theirs = (
        sum(run_episode(env, a, seed).score for seed in range(100)) for a in agents.values()
    )
    assert ours > theirs


@pytest.mark.parametrize("name", ["KuiMaze-v0", "CartPole-v1"])
@given(seeds, seeds)
def test_training_uses_no_seed_of_a_scored_episode(name, seed, steps):
    first = World.of(name).task().training_seed(seed, steps)
    for used in (first, first + 2**16):
        scoring_seed = min(used >> 32, starts.MAX_SEED)
        assert used not in starts.world_seeds(starts.MAX_EPISODES, scoring_seed) and used < 2**64
