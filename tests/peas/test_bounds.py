"""Bounds on the best score, against exact answers in rooms that are small enough to have them."""

import itertools

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from strategies import maps, seeds

import peas as product
from agents import ModelBasedAgent
from agents.planning import backward_induction
from agents.rational import BayesOptimalAgent, expected_score
from agents.rational.bounds import clairvoyance, hidden_dirt
from agents.rational.tours import grid_tours
from agents.rational.tours import solver as tours
from agents.rational.tours.scoring import Terms
from gym_vacuum import Effect
from gym_vacuum.model import RoomModel

ROOM = "Vacuum2D-v0"
WEIGHTS = ("cleaned", "move", "suck", "noop", "bump", "dropped", "clean_square")

probabilities = st.sampled_from([0.0, 0.1, 0.5])
actuators = st.fixed_dictionaries(
    {
        "slip": st.sampled_from([0.0, 0.1, 0.4, 1.0]),
        "suck_fails": probabilities,
        "suck_drops": probabilities,
    }
)
any_weights = st.fixed_dictionaries(
    {"lifetime": st.booleans()},
    optional={name: st.sampled_from([-10, -1, -0.3, 0.5, 2, 10]) for name in WEIGHTS},
)
measures = st.sampled_from(["cleaning", "aima", "clean-squares"]) | any_weights


@st.composite
def odd_actuators(draw):
    """Any intent may have any effect."""
    table = np.random.default_rng(draw(seeds)).dirichlet([0.3] * len(Effect), 6)
    return lambda intent: dict(zip(Effect, table[intent], strict=True))


def exact_optimum(env, steps):
    rooms = env.unwrapped.batch
    return RoomModel(rooms, rooms.cells[0], rooms.records, before_return=True).best_score(steps)


def bound_alone(env):
    """What `clairvoyant` gives if the room is taken to be too large for an exact answer."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(clairvoyance, "MAX_BACKUPS", 0)
        return product.clairvoyant(env).bound


@given(
    st.sampled_from([(1, 1), (1, 6), (2, 3), (3, 3), (2, 4)]),
    actuators | odd_actuators(),
    measures,
    st.sampled_from([0.0, 0.0, 0.02, 0.3, 1.0]),
    st.integers(1, 30),
    seeds,
)
def test_the_bound_is_at_least_the_exact_optimum(size, wheels, measure, returns, steps, seed):
    arguments = dict(actuators=wheels, performance=measure, dirt_return=returns, max_steps=steps)
    env = gym.make(ROOM, size=size, **arguments)
    env.reset(seed=seed)
    assert bound_alone(env) >= exact_optimum(env, steps) - 1e-9


@given(maps("...#", "S", largest=7), st.floats(0.01, 1), st.integers(1, 6), seeds)
@example("#....\n....#\n.#..#\n....#\n.#...\nS..#.\n", 0.5, 1, 98)  # giving up half way is best
def test_the_bound_holds_on_long_slippery_legs(text, slip, dirt, seed):
    env = gym.make(ROOM, layout=text, dirt=1, actuators={"slip": slip}, max_steps=80)
    env.reset(seed=seed)
    floor = np.random.default_rng(seed).permutation(np.argwhere(~env.unwrapped.room().walls))
    env.reset(seed=seed, options={"dirt": floor[:dirt].tolist()})
    assert bound_alone(env) >= exact_optimum(env, 80) - 1e-9


@given(actuators, measures, st.integers(1, 12), seeds)
def test_a_rooms_own_backward_induction_agrees_with_the_planners(wheels, measure, steps, seed):
    env = gym.make(ROOM, size=(2, 3), actuators=wheels, performance=measure)
    env.reset(seed=seed)
    mdp = env.unwrapped.to_mdp()
    expected = backward_induction(mdp, steps).values[mdp.start]
    assert exact_optimum(env, steps) == pytest.approx(expected)


def test_returning_dirt_in_a_small_room_has_an_exact_optimum():
    def optimum(**arguments):
        env = gym.make(ROOM, dirt_return=0.25, **arguments)
        env.reset(seed=0)
        assert product.clairvoyant(env).kind == "exact"
        return product.clairvoyant(env).bound

    # In one cell the agent always sucks. After the first step, a quarter of its tries find dirt.
    assert optimum(layout="*", max_steps=9) == pytest.approx(10 + 8 * 2.5)
    assert optimum(layout="*", max_steps=8, performance="clean-squares") == pytest.approx(6)
    # With two steps and no dirt, it waits, and then its own cell is dirty a quarter of the time.
    assert optimum(size=(2, 2), layout="open", dirt=[], max_steps=2) == pytest.approx(2.5)


@given(st.sampled_from(["random", "maze", "open"]), st.integers(1, 10), seeds)
def test_the_linear_time_bounds_enclose_the_exact_tour(layout, dirt, seed):
    env = gym.make(ROOM, layout=layout, size=(7, 9), dirt=dirt)
    env.reset(seed=seed)
    rooms = env.unwrapped.batch
    cells, start = rooms.cells[0], int(rooms.records["cell"][0])
    distances = grid_tours.distances_between(cells, 9, grid_tours.places_of(cells, start))
    terms = Terms(4.0, 1.0, float(seed % 40))
    assert (
        grid_tours.neighbour_bound(cells, 9, start) <= tours.fewest_moves(distances, terms)
    ).all()
    exact = tours.best_tour(distances, 4, 1, seed % 40).score
    assert grid_tours.greedy_score(cells, 9, start, terms) <= exact


@pytest.mark.parametrize(
    ("arguments", "worse"),
    [
        ({}, {"actuators": {"slip": 0.2}}),
        ({"size": (60, 60)}, {"actuators": {"slip": 0.2}}),
        ({"performance": "aima"}, {"actuators": {"suck_fails": 0.25}}),
        ({"max_steps": 60}, {"actuators": {"suck_drops": 0.25}}),
        ({"performance": "clean-squares"}, {"dirt_return": 0.1}),
    ],
)
def test_slips_and_failures_lower_the_bound(arguments, worse):
    bounds = []
    for more in ({}, worse):
        env = gym.make(ROOM, **arguments, **more)
        env.reset(seed=1)
        bounds.append(product.clairvoyant(env).bound)
    assert bounds[1] < bounds[0]


@pytest.mark.parametrize(
    "arguments", [{"max_steps": 50}, {"size": (40, 40), "dirt": 0.02}, {"size": (100, 100)}]
)
def test_a_real_tour_comes_within_8_percent_of_the_bound(arguments):
    env, found = gym.make(ROOM, **arguments), []
    for seed in range(10):
        env.reset(seed=seed)
        found.append(product.clairvoyant(env))
    tour, bound = np.mean([(best.reached, best.bound) for best in found], axis=0)
    assert 0.92 * bound < tour <= bound


def expected_hidden_dirt_bound(env, steps):
    """Its mean over every start and every pattern of dirt, by the definition of the prior."""
    env.reset(seed=0)
    floor = [tuple(cell) for cell in np.argwhere(~env.unwrapped.room().walls).tolist()]
    amount, bounds, weights, known = env.unwrapped.batch.generator.dirt, [], [], {}
    for count in [amount] if isinstance(amount, int) else range(1, len(floor) + 1):
        for start, dirt in itertools.product(floor, itertools.combinations(floor, count)):
            if (told := (start, count, start in dirt)) not in known:
                env.reset(options={"start": start, "dirt": dirt})
                known[told] = hidden_dirt.hidden_dirt_bound(env.unwrapped, steps)
            bounds.append(known[told])
            clean = len(floor) - count
            weights.append(1 if isinstance(amount, int) else amount**count * (1 - amount) ** clean)
    return np.average(bounds, weights=weights)


@settings(max_examples=settings().max_examples // 2)
@given(
    st.sampled_from(["....\n", "..\n..", "...\n#.#", "...\n..#"]),
    st.sampled_from([1, 2, 0.15, 0.5, 0.9]),
    st.sampled_from([("dirty", "bump"), ("dirty",), ("dirty", "walls", "location")]),
    st.sampled_from([{}, {}, {"slip": 0.3}, {"suck_fails": 0.3}, {"suck_drops": 0.3}]),
    st.sampled_from(["cleaning", "aima", {"cleaned": 2, "dropped": -2, "move": -1, "noop": -0.1}])
    | measures,
    st.integers(1, 12),
)
def test_no_agent_expects_more_than_the_hidden_dirt_bound(text, dirt, sensors, wheels, pay, steps):
    steps = min(steps, 4) if wheels else steps  # randomness multiplies the beliefs
    arguments = dict(dirt=dirt, sensors=sensors, actuators=wheels, performance=pay, max_steps=steps)
    env = gym.make(ROOM, layout=text, **arguments)
    assert hidden_dirt.dirt_is_hidden(env.unwrapped.batch)
    best = BayesOptimalAgent(env.unwrapped.prior_model()).value
    assert best <= expected_hidden_dirt_bound(env, steps) + 1e-9


@pytest.mark.parametrize(
    "arguments",
    [{"performance": "clean-squares"}, {"dirt_return": 0.002}, {"actuators": {"slip": 0.1}}],
)
def test_hidden_dirt_lowers_the_bound_whatever_pays(arguments):
    (row,) = product.compare(gym.make(ROOM, **arguments), ["model-based"], 8)
    assert row["mean"] < row["attainable"]["high"] < row["optimum"]


def test_the_hidden_dirt_bound_is_exact_for_a_search_along_a_corridor():
    # The one dirty cell is 1, 2, 3 or 4 moves away, or else under the robot.
    env = gym.make(ROOM, layout="S....", dirt=1)
    bounds = []
    for column in range(5):
        env.reset(options={"dirt": [(0, column)]})
        bounds.append(hidden_dirt.hidden_dirt_bound(env.unwrapped, 15))
    assert bounds == pytest.approx([10, 7.5, 7.5, 7.5, 7.5])


@settings(max_examples=settings().max_examples // 4)
@given(
    st.sampled_from([(1, 2), (1, 4), (2, 2)]),
    st.sampled_from([("dirty", "bump"), ("dirty",), ("view:1",)]),
    measures,
    st.sampled_from([None, ["random"]]),
    seeds,
)
def test_an_exact_bayes_value_is_both_ends_of_attainable(size, sensors, measure, agents, seed):
    env = gym.make(ROOM, size=size, sensors=sensors, performance=measure, max_steps=6)
    world = env.unwrapped.prior_model()
    ends = product.compare(env, agents, 5, seed % 100)[0]["attainable"]
    assert ends["low"] == ends["high"] == pytest.approx(BayesOptimalAgent(world).value)
    assert (ends["low_agent"], ends["low_ci95"], ends["high_ci95"]) == ("optimal", 0, 0)
    if "bump" in sensors:
        assert expected_score(world, ModelBasedAgent.for_env(env)) <= ends["high"] + 1e-9


def test_a_sampled_bracket_holds_the_bayes_value_and_the_optimal_agent_has_no_regret():
    env = gym.make(ROOM, size=(2, 3), layout="open")
    ends = product.compare(env, ["random"], 200)[0]["attainable"]
    (row,) = product.compare(env, ["optimal"], 200)
    assert (
        ends["low"] - ends["low_ci95"] < row["attainable"]["low"] < ends["high"] + ends["high_ci95"]
    )
    assert row["attainable_regret"]["high"] == 0 < row["regret"]


def test_in_the_default_room_hiding_the_dirt_takes_5_percent_off_the_bound():
    rows = product.compare(ROOM, ["model-based", "randomized-reflex"], 40)
    ends = rows[0]["attainable"]
    assert ends == rows[1]["attainable"] and ends["low_agent"] == "model-based"
    assert rows[0]["mean"] == ends["low"] < ends["high"] < 0.95 * rows[0]["optimum"]
    assert ends["low_ci95"] > rows[0]["ci95"]  # it is the best of several
    assert rows[1]["attainable_regret"]["high"] == pytest.approx(ends["high"] - rows[1]["mean"])


class Peeking(gym.ObservationWrapper):
    def observation(self, observation):
        return observation | {"dirt": self.unwrapped.room().dirt}


@pytest.mark.parametrize(
    "make",
    [
        lambda: Peeking(gym.make(ROOM)),
        lambda: Peeking(gym.make(ROOM, size=(2, 2))),
        lambda: gym.make(ROOM, sensors=["dirty", "bump", "view"]),
        lambda: gym.make(ROOM, sensors=["map"]),
        lambda: gym.make(ROOM, layout="S......*\n........"),
        lambda: gym.make(ROOM, layout="open", dirt=[(0, 0), (5, 5)]),
        lambda: gym.make(ROOM, dirt=lambda rng, floor: np.eye(10, dtype=bool)),
    ],
)
def test_where_an_agent_may_know_the_dirt_high_is_the_optimum(make):
    (row,) = product.compare(make(), ["noop"], 4)
    assert row["attainable"]["high"] == pytest.approx(row["optimum"])


def test_a_wrapper_that_adds_nothing_keeps_the_tighter_bound():
    bare, stacked = gym.make(ROOM), gym.wrappers.FrameStackObservation(gym.make(ROOM), 2)
    first, second = (product.compare(env, ["noop"], 4)[0] for env in (bare, stacked))
    assert first["attainable"]["high"] == second["attainable"]["high"] < second["optimum"]


def test_low_never_comes_from_a_users_agent():
    class Mine(ModelBasedAgent):
        pass

    env = gym.make(ROOM, size=(4, 4))
    (row,) = product.compare(env, {"reflex": Mine.for_env(env)}, 10)
    assert row["attainable"]["low_agent"] == "model-based"


def test_in_a_fully_observed_task_both_ends_are_the_optimum():
    (row,) = product.compare("KuiMaze-v0", ["random"], 5)
    assert row["attainable"]["low"] == row["attainable"]["high"] == row["optimum"]
    assert row["attainable"]["low_agent"] == "optimal"


def test_with_no_optimum_there_is_no_attainable():
    (row,) = product.compare(gym.make(ROOM, performance=lambda room: 1.0), ["noop"], 2)
    assert "attainable" not in row and "weights" in row["optimum_note"]
