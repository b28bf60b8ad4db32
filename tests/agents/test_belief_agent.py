"""The agent `belief`: its filter against enumeration, and its scores against other agents'."""

import itertools
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents import Unsuitable, run_episode
from agents.rational.belief_agent import Belief, BeliefAgent, Layout, RoomPrior, Sensors, Weights
from agents.rational.belief_agent.hypotheses import evidence_of
from gridcore.maps.cells import STEPS
from gym_vacuum.actuators import effect_probabilities
from gym_vacuum.rules import Effect
from peas import make_agent
from peas.worlds import task_of

CELLS = list(itertools.product(range(2), range(2)))
WALLS, DIRT = np.array([[0.1, 0.3], [0.2, 0.4]]), np.array([[0.5, 0.2], [0.7, 0.4]])
START = np.array([[0.1, 0.2], [0.3, 0.4]])


def room(**arguments):
    return gym.make("Vacuum2D-v0", **arguments)


def mean_score(env, name, episodes):
    agent = make_agent(name, env)
    return np.mean([run_episode(env, agent, seed).score for seed in range(episodes)])


class Enumeration:
    """The exact posterior in a 2 × 2 room, over states (walls, dirt, position, bump)."""

    def __init__(self, prior):
        self.prior, self.states = prior, Counter()
        for start in CELLS:
            rooms = Counter()
            for kinds in itertools.product("#*.", repeat=4):
                walls, dirt = (
                    frozenset(cell for cell, k in zip(CELLS, kinds, strict=True) if k == kind)
                    for kind in "#*"
                )
                if start not in walls and (dirt or not prior.ends_when_clean):
                    floor = {c: DIRT[c] if c in dirt else 1 - DIRT[c] for c in CELLS}
                    rooms[walls, dirt, start, False] = np.prod(
                        [WALLS[c] if c in walls else (1 - WALLS[c]) * floor[c] for c in CELLS]
                    )
            self.states.update({s: START[start] * p / rooms.total() for s, p in rooms.items()})

    def act(self, action):
        after = Counter()
        for (walls, dirt, here, _), p in self.states.items():
            for effect in np.flatnonzero(self.prior.effects[action]):
                there = tuple(np.add(here, STEPS[effect])) if effect < Effect.SUCK else here
                bump = there in walls or there not in CELLS
                left = {Effect.SUCK: dirt - {here}, Effect.DROP: dirt | {here}}.get(effect, dirt)
                if left or not self.prior.ends_when_clean:
                    state = walls, left, here if bump else there, bump
                    after[state] += p * self.prior.effects[action, effect]
        for cell in CELLS if self.prior.dirt_return else ():
            for (walls, dirt, *rest), p in list(after.items()):
                if cell not in walls | dirt:
                    after[(walls, dirt, *rest)] -= p * self.prior.dirt_return
                    after[(walls, dirt | {cell}, *rest)] += p * self.prior.dirt_return
        self.states = after

    def observe(self, rng):
        """Draw a percept, and condition on it."""
        sensors, joint = self.prior.sensors, {}
        for state, p in self.states.items():
            walls, dirt, here, bump = state
            around = [tuple(np.add(here, step)) for step in STEPS]
            blocked = tuple(int(cell in walls or cell not in CELLS) for cell in around)
            for wrong, q in ((False, 1 - sensors.noise), (True, sensors.noise)):
                seen = dict(dirty=(here in dirt) ^ wrong, bump=bump, location=here, walls=blocked)
                percept = tuple((name, seen[name]) for name in sorted(sensors.names))
                joint.setdefault(percept, Counter())[state] += p * q
        totals = np.array([states.total() for states in joint.values()])
        percept, states = list(joint.items())[rng.choice(len(joint), p=totals / totals.sum())]
        self.states = Counter({s: p / states.total() for s, p in states.items() if p})
        return {name: np.array(reading, int) for name, reading in percept}

    def marginals(self):
        found = np.zeros((3, 2, 2))
        for (walls, dirt, here, _), p in self.states.items():
            for plane, cells in zip(found, (walls, dirt, [here]), strict=True):
                for cell in cells:
                    plane[cell] += p
        return found


def filter_error(actions, seed, names, noise, actuators, ends_when_clean=False, dirt_return=0.0):
    """The largest difference between the filter's probabilities and the exact ones."""
    layouts, sensors = (Layout(1.0, WALLS, DIRT, START),), Sensors(frozenset(names), noise)
    effects, weights = effect_probabilities(actuators), Weights((0.0,) * 6)
    prior = RoomPrior(layouts, sensors, effects, weights, 100, ends_when_clean, dirt_return)
    belief, exact, rng, error = Belief(prior), Enumeration(prior), np.random.default_rng(seed), 0.0
    for action in [None, *actions]:
        if action is not None:
            exact.act(action)
        if not exact.states:  # the episode has ended
            break
        belief.update(action, evidence_of(exact.observe(rng), sensors))
        error = max(error, np.abs(belief.marginals() - exact.marginals()).max())
    return error


@settings(max_examples=40)
@given(
    actions=st.lists(st.integers(0, 5), min_size=3, max_size=8),
    seed=st.integers(0, 100),
    names=st.sampled_from(["bump", "dirty bump", "dirty location", "dirty walls"]),
    noise=st.sampled_from([0.0, 0.2]),
    rules=st.sampled_from(
        [
            dict(actuators={"suck_fails": 0.3}, ends_when_clean=True),
            dict(actuators={"suck_fails": 0.1, "suck_drops": 0.2}),
            dict(actuators={}, dirt_return=0.1),
        ]
    ),
)
def test_the_filter_is_exact_if_the_robot_can_tell_how_it_moved(actions, seed, names, noise, rules):
    assert filter_error(actions, seed, names.split(), noise, **rules) < 1e-4


def test_the_filter_stays_near_the_posterior_when_the_wheels_slip():
    walks = enumerate(np.random.default_rng(0).integers(0, 5, (10, 6)).tolist())
    errors = [filter_error(walk, k, ["dirty", "bump"], 0.1, {"slip": 0.2}) for k, walk in walks]
    assert np.mean(errors) < 0.05


@pytest.mark.parametrize(
    "arguments",
    [
        dict(layout=["*..S...\n", "...S..*\n"]),
        dict(layout="open", size=(2, 2), sensors=["dirty"]),
        dict(layout="open", size=(2, 3), max_steps=4),
        dict(size=(2, 2), performance="clean-squares"),
        dict(size=(1, 5), performance="aima"),
    ],
    ids=str,
)
def test_it_scores_nearly_as_the_bayes_optimal_agent_does(arguments):
    ours, best = (mean_score(room(**arguments), name, 200) for name in ("belief", "optimal"))
    assert ours == pytest.approx(best, rel=0.05)


def test_it_is_optimal_in_two_cells():
    """The six starts earn 19, 10 and 9, twice each."""
    task = task_of(gym.make("VacuumTrivial-v0"))
    agent = make_agent("belief", task)
    scores = [run_episode(task.env, agent, *start).score for start in task.starts(6, 0)]
    assert scores == [19, 10, 9] * 2


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        dict(actuators={"slip": 0.1}),
        dict(actuators={"suck_fails": 0.125, "suck_drops": 0.125}, sensors=["dirty:0.1", "bump"]),
        dict(sensors=["dirty", "bump", "view", "location", "walls"], layout="maze"),
        dict(sensors=["dirty", "bump", "map"], dirt=5),
        dict(dirt_return=0.1, performance="clean-squares"),
        dict(performance={"move": -1, "suck": -1, "noop": -1}),  # only finishing pays
        dict(size=(1, 100)),  # most cells are walls, but few of those beside the robot
        dict(size=(15, 15), layout="rooms"),  # most of the dirt is behind doors
        dict(max_steps=20),
    ],
    ids=str,
)
def test_it_beats_the_classic_agents(arguments):
    env = room(**arguments)
    ours, *theirs = (mean_score(env, name, 12) for name in ("belief", "model-based", "noop"))
    assert ours > max(theirs)


def test_it_cleans_without_a_bump_sensor():
    assert mean_score(room(sensors=["dirty"]), "belief", 10) > 100


@pytest.mark.parametrize("dirt", [[], [(0, 19)]])
def test_it_stays_put_when_no_dirt_is_worth_the_trip(dirt):
    assert mean_score(room(layout="S" + "." * 19 + "\n", dirt=dirt), "belief", 1) == 0


def test_it_walks_past_known_clean_cells_to_dirt_that_pays():
    assert mean_score(room(layout="S" + "." * 14 + "***\n"), "belief", 1) == 30 - 17


def test_it_spares_the_last_dirt_if_cleaning_it_would_end_its_income():
    env = room(layout="S**\n", performance={"clean_square": 1, "move": -1}, max_steps=50)
    # Move, suck, and then wait beside the last dirt: two cells are clean from the second step on.
    assert mean_score(env, "belief", 1) == 1 + 2 * 49 - 1


@pytest.mark.parametrize("arguments", [{}, {"sensors": ["dirty:0.1", "bump"]}])
def test_it_searches_for_one_piece_of_dirt_if_that_pays(arguments):
    """Half of the 85 cells, at 1.5 moves each, cost less than the 100 that the dirt pays."""
    env = room(dirt=1, performance="aima", **arguments)
    assert mean_score(env, "belief", 40) > 100 - 1.5 * 85 / 2 - 15
    assert mean_score(room(dirt=1, **arguments), "belief", 10) >= 0  # for 10, it does not search


def test_it_dumps_dirt_if_the_measure_pays_for_that():
    """Sucking for ever drops dirt and cleans it again in a quarter of the steps."""
    measure, actuators = {"cleaned": 10, "move": -1, "lifetime": True}, {"suck_drops": 0.5}
    env = room(size=(1, 1), performance=measure, actuators=actuators, max_steps=2000)
    assert mean_score(env, "belief", 1) == pytest.approx(10 * 2000 / 4, rel=0.1)


def test_its_actions_depend_on_its_percepts_alone():
    """An agent made for another env, which is in another room, repeats them from the record."""
    arguments = dict(size=(6, 6), actuators={"slip": 0.1}, sensors=["dirty:0.1", "bump"])
    env, other = room(**arguments), room(**arguments)
    percept, _ = env.reset(seed=1)
    agent, record, over = make_agent("belief", env), [], False
    while not over:
        record.append((percept, agent.act(percept)))
        percept, _, terminated, truncated, _ = env.step(record[-1][1])
        over = terminated or truncated
    other.reset(seed=2)
    twin = make_agent("belief", other)
    assert len({action for _, action in record}) >= 5
    for seed in (3, 4):  # the second round shows that `reset` forgets the first
        twin.reset(seed)
        assert [(percept, twin.act(percept)) for percept, _ in record] == record


@pytest.mark.parametrize("sensors", [["dirty", "bump"], ["view"], ["map"]], ids=str)
def test_it_cleans_a_room_that_its_prior_rules_out(sensors):
    agent = make_agent("belief", room(layout="S#*\n...\n...\n", sensors=sensors))
    assert isinstance(agent, BeliefAgent)
    episode = run_episode(room(layout="S**\n#**\n***\n", sensors=sensors), agent, 0)
    assert episode.score > 40
    assert agent.marginals()[2].sum() == pytest.approx(1)


def test_it_acts_through_a_wrapper_that_hides_nothing():
    env = room(size=(4, 4))
    flat = gym.wrappers.FlattenObservation(env)
    assert mean_score(flat, "belief", 3) == mean_score(env, "belief", 3)


def without_bumps(env):
    return gym.wrappers.TransformObservation(env, lambda o: o | {"bump": 0}, env.observation_space)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: room(size=(41, 40)), "limit is 1,600 cells"),
        (lambda: room(performance=lambda room: 1.0), "measure is a function"),
        (lambda: without_bumps(room()), "hide some"),
    ],
)
def test_it_says_why_it_does_not_suit_a_world(make, reason):
    with pytest.raises(Unsuitable, match=reason):
        make_agent("belief", make())


def test_the_picture_shows_its_belief():
    task = task_of(room(size=(4, 4), render_mode="rgb_array"))
    agent = make_agent("belief", task)
    percept, _ = task.env.reset(seed=0)
    alone = task.env.render()
    task.show_belief(agent)
    before = task.env.render()
    agent.act(percept)
    assert before.shape[1] > 1.5 * alone.shape[1]
    assert (task.env.render() != before).any()


@pytest.mark.parametrize("name", ["VacuumTrivial-v0", "Vacuum2D-v0"])
@pytest.mark.parametrize("actuators", [{"suck_fails": 1}, {"suck_drops": 1}])
def test_it_rests_where_nothing_can_be_cleaned(name, actuators):
    performance = {"cleaned": 10, "move": -1, "suck": -1, "noop": 1}
    env = gym.make(name, actuators=actuators, performance=performance, max_steps=20)
    agent = make_agent("belief", env)
    assert [run_episode(env, agent, seed).score for seed in range(6)] == [20] * 6


def test_it_stays_in_one_of_two_cells_if_every_move_slips():
    env = gym.make("VacuumTrivial-v0", actuators={"slip": 1}, performance="aima", max_steps=20)
    options = {"start": (0, 0), "dirt": [(0, 0), (0, 1)]}
    assert run_episode(env, make_agent("belief", env), 0, options).score == 100 - 1
