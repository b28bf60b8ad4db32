"""An agent's expected score in a small world, with no sampling.

There are two cases. If no call changes the agent's state, it is a policy over percepts, which is
evaluated exactly. Otherwise, if the world and the agent are deterministic and `reset` always
restores the same state, one episode is played from each start. `Snapshot` and `SeedProbe` show
that a case applies. They do not rely on trying seeds.
"""

import numpy as np

from agents.base import Agent, MemorylessAgent, RewardedAgent, action_number
from agents.planning import evaluate_policy
from agents.rational.inspection.reachability import Snapshot
from agents.rational.inspection.seed_probe import SeedProbe
from gridcore.errors import NoExactAnswer
from gridcore.jit import Array
from gridcore.models.pomdp import Percept, TabularPOMDP, copy_percept

Policy = list[list[float]]  # for each percept, the probability of each action

MAX_INSPECTED = 20_000_000  # the objects that an agent can reach × the snapshots that are needed
# The agents of these modules draw from `self.rng` alone and reset all their state, and their
# rules are functions of the percept. So they need no snapshots.
_BUILT_IN = ("agents.classic", "agents.model_based", "agents.rational.", "agents.learning.")


def expected_score(world: TabularPOMDP, agent: Agent) -> float:
    """The exact mean score of an agent, with no sampling.

    Args:
        world: a POMDP with a step limit, such as `env.unwrapped.prior_model()`.
        agent: one with no state, or a deterministic one in a deterministic world.

    Returns:
        The expected score of a seeded episode.

    Raises:
        NoExactAnswer: if the agent has no exact score. `scores_by_state` lists the reasons.
    """
    return float(world.prior @ scores_by_state(world, agent))


def scores_by_state(world: TabularPOMDP, agent: Agent) -> Array:
    """The expected score from each state that an episode can start in; 0 for the others.

    The agent is run, on copies of the percepts, and left reset. It may fill a cache, as long as
    that changes none of its answers. Its only randomness may be the weights that `rule` returns.

    Args:
        world: a POMDP with a step limit, such as `env.unwrapped.prior_model()`.
        agent: one with no state, or a deterministic one in a deterministic world.

    Returns:
        An array with a score for each state of `world`.

    Raises:
        NoExactAnswer: if the agent uses its seed or `rng`; if its code can reach another source of
            randomness, a clock, a file, an env or an unknown compiled library; if it carries state
            from one episode to the next; if it keeps state and either it or the world is random;
            or if it holds too much data to inspect.
    """
    world.episode_steps()  # refuses a model that is not of an env's kind
    inspected = _InspectedAgent(agent, world.action_names)
    if inspected.is_built_in and inspected.has_rule:
        return _policy_scores(world, [inspected.probabilities(p) for p in world.percepts])
    try:
        scores = _scores(world, inspected)
        inspected.seed.require_unused()
        return scores
    finally:
        agent.reset(0)  # so that it does not keep the probe as its rng


class _InspectedAgent:
    """An agent, with methods that ask for its actions and record its state."""

    def __init__(self, agent: Agent, action_names: tuple[str, ...]) -> None:
        self.agent, self.action_names, self.seed = agent, action_names, SeedProbe()
        self.has_rule = all(
            getattr(getattr(agent, name, None), "__func__", None) is getattr(MemorylessAgent, name)
            and getattr(agent, name).__self__ is agent
            for name in ("act", "chances")
        )
        self.is_built_in = _is_built_in(agent)

    def reset(self) -> None:
        self.agent.reset(self.seed)  # type: ignore[arg-type]

    def probabilities(self, percept: Percept) -> list[float]:
        if self.has_rule:
            return self.agent.chances(copy_percept(percept))  # type: ignore[attr-defined]
        action = self.action(percept)
        return [float(action == other) for other in range(len(self.action_names))]

    def action(self, percept: Percept) -> int:
        if not self.has_rule:
            return action_number(self.agent.act(copy_percept(percept)), self.action_names)
        possible = np.flatnonzero(self.probabilities(percept))
        if len(possible) > 1:
            raise NoExactAnswer(
                "an agent with state has an exact score only if it is deterministic"
            )
        return int(possible[0])

    def snapshot(self, needed: int = 1) -> Snapshot:
        """Its present state. `needed` is the number of snapshots that are about to be taken."""
        methods = ("reset", "chances" if self.has_rule else "act")
        snapshot = Snapshot(None if self.is_built_in else self.agent, methods)
        if snapshot.size * needed > MAX_INSPECTED:
            raise NoExactAnswer(
                f"the agent can reach {snapshot.size:,} objects, too many to check {needed:,} "
                f"times for changes; the limit is {MAX_INSPECTED:,} in all"
            )
        return snapshot


def _is_built_in(agent: Agent) -> bool:
    """Whether the agent's class, and each function set on that class or on the agent, is ours."""
    if not type(agent).__module__.startswith(_BUILT_IN):
        return False
    methods = [part for kind in type(agent).__mro__[:-1] for part in vars(kind).values()]
    return all(
        str(getattr(part, "__module__", "")).startswith(modules)
        for parts, modules in (
            (methods, (*_BUILT_IN, "agents.base")),
            (vars(agent).values(), "agents.learning."),  # a trained policy
        )
        for part in parts
        if callable(part)
    )


def _scores(world: TabularPOMDP, inspected: _InspectedAgent) -> Array:
    mdp = world.mdp
    is_deterministic = (
        len(mdp.successors) == mdp.rewards.size and world.percept_chances.nnz == mdp.n_states
    )
    is_rewarded = isinstance(
        inspected.agent, RewardedAgent
    )  # its percepts do not decide its actions
    if not (inspected.is_built_in or is_rewarded) and (inspected.has_rule or not is_deterministic):
        policy = _memoryless_policy(inspected, world.percepts)
        if policy is not None:
            return _policy_scores(world, policy)
    if not is_deterministic:
        raise NoExactAnswer("an agent with state has an exact score only in a deterministic world")
    scores, repeats = _play_every_start(world, inspected)
    if not repeats:  # it may have been filling a cache, which is full now
        again, repeats = _play_every_start(world, inspected)
        if not (repeats and np.array_equal(again, scores)):
            raise _carries_state()
    return scores


def _policy_scores(world: TabularPOMDP, by_percept: Policy) -> Array:
    policy = world.percept_chances @ np.array(by_percept)
    return evaluate_policy(world.mdp, policy, horizon=world.episode_steps()) * (world.prior > 0)


def _memoryless_policy(inspected: _InspectedAgent, percepts: list[Percept]) -> Policy | None:
    """The probabilities of the actions for each percept, or None if the agent has a memory."""
    inspected.reset()
    initial = inspected.snapshot(len(percepts)).state
    policy, unchanged = _ask_until_change(inspected, percepts)
    if unchanged and _is_reset_to(inspected, initial):
        return policy
    if inspected.has_rule and not _is_reset_to(inspected, initial):
        # What outlasts `reset` may be a cache. Once it is full, nothing changes any more.
        first_answers = policy + [inspected.probabilities(p) for p in percepts[len(policy) :]]
        inspected.reset()
        filled = inspected.snapshot(len(percepts)).state
        policy, unchanged = _ask_until_change(inspected, percepts)
        if unchanged and policy == first_answers and _is_reset_to(inspected, filled):
            return policy
        raise _carries_state()
    return None


def _ask_until_change(inspected: _InspectedAgent, percepts: list[Percept]) -> tuple[Policy, bool]:
    """The answers to the percepts in turn, and whether none of them changed the agent's state."""
    before, answers = inspected.snapshot().state, []
    for percept in percepts:
        answers.append(inspected.probabilities(percept))
        if inspected.snapshot().state != before:
            return answers, False
    return answers, True


def _is_reset_to(inspected: _InspectedAgent, state: list[object]) -> bool:
    inspected.reset()
    return inspected.snapshot().state == state


def _play_every_start(world: TabularPOMDP, inspected: _InspectedAgent) -> tuple[Array, bool]:
    """The score from each start, and whether `reset` restored the same state after each."""
    mdp, starts = world.mdp, np.flatnonzero(world.prior).tolist()
    percepts, percept_of = world.percepts, world.percept_chances.indices
    rewards, successors = mdp.rewards, mdp.successors.reshape(mdp.rewards.shape)
    scores, end, repeats = np.zeros(mdp.n_states), mdp.end, True
    inspected.reset()
    initial = inspected.snapshot(len(starts))
    for start in starts:
        state, score = start, 0.0
        for _ in range(world.episode_steps()):
            action = inspected.action(percepts[percept_of[state]])
            score += (reward := rewards.item(state, action))
            if isinstance(inspected.agent, RewardedAgent):
                inspected.agent.observe_reward(reward)
            if (state := successors.item(state, action)) == end:
                break
        scores[start] = score
        # An agent that resets itself without a seed gets a real generator in place of the probe.
        if "rng" in initial.attributes and inspected.snapshot().generators != initial.generators:
            raise NoExactAnswer("the agent draws from a generator, so it has no exact score")
        inspected.reset()
        repeats = repeats and (inspected.is_built_in or inspected.snapshot().state == initial.state)
    return scores, repeats


def _carries_state() -> NoExactAnswer:
    return NoExactAnswer(
        "the agent has state, or a generator, that reset does not restore, so its score may "
        "change from one episode to the next"
    )
