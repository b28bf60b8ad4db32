"""The tuned planners by themselves, with no proof to repair them, and ceilings on their work.

Each ceiling is about a third above the work that it takes. Plain methods give the true values.
"""

import gymnasium as gym
import numpy as np
import pytest

from agents.planning import solve
from agents.planning.auto.action_elimination import back_up, largest_rise
from agents.planning.auto.gauss_seidel import gauss_seidel
from agents.planning.auto.inexact_policy_iteration import _Planner, inexact_policy_iteration
from agents.planning.auto.packing import LATER, REWARD, SELF_LOOP, pack
from agents.planning.linear_algebra.sparse_rows import Rows
from gridcore import TabularMDP
from gridcore.families import forest, garnet, inventory, racetrack, tandem
from gridcore.models.graph import Graph

FAMILIES = {"garnet": garnet, "forest": forest, "inventory": inventory, "tandem": tandem}


def maze(layout, side=41):
    return TabularMDP.of(gym.make("KuiMaze-v0", map=layout, size=(side, side), map_seed=0))


def q_of(mdp, values, gamma):
    return mdp.rewards + gamma * (mdp.matrix @ np.append(values, 0)).reshape(mdp.rewards.shape)


def run_out(estimates, mdp):
    """A planner's last estimate, and its backups for each state."""
    steps = list(estimates)
    return steps[-1][0], sum(backups for _, backups in steps) / mdp.n_states


def test_a_packed_mdp_has_the_same_action_values_and_few_stencils():
    mdp, rng = maze("rooms"), np.random.default_rng(0)
    order, values = Graph(mdp).sweep_order, rng.normal(size=mdp.n_states)
    packed, ordered = pack(mdp, order), values[order]
    stencils = packed.stencils[packed.stencil_of]
    ahead = np.einsum("sak,sk->sa", stencils[..., :SELF_LOOP], ordered[packed.targets])
    q = stencils[..., REWARD] + ahead + stencils[..., SELF_LOOP] * ordered[:, None]
    assert q == pytest.approx(q_of(mdp, values, 1)[order])
    is_later = packed.targets > np.arange(mdp.n_states)[:, None]
    later = np.einsum("sak,sk->sa", stencils[..., :SELF_LOOP], is_later)
    assert stencils[..., LATER] == pytest.approx(later)
    assert packed.targets.shape[1] == 4 and len(packed.stencils) < mdp.n_states / 5
    blocks = np.arange(mdp.n_states)[:, None] // packed.block_size
    first, last = np.moveaxis(packed.predecessors[packed.targets // packed.block_size], -1, 0)
    assert ((first <= blocks) & (blocks <= last)).all()


def test_an_mdp_whose_states_have_many_successors_is_not_packed():
    assert pack(garnet(200, branching=30), np.arange(200)) is None


@pytest.mark.parametrize(
    ("layout", "gamma", "most_sweeps"),
    [("open", 0.99, 27), ("open", 1.0, 28), ("rooms", 1.0, 36), ("maze", 0.99, 26)],
)
def test_gauss_seidel_solves_a_map_in_few_sweeps(layout, gamma, most_sweeps):
    mdp = maze(layout)
    sweeps = 0
    for values, backups in gauss_seidel(Graph(mdp), gamma, 1e-6):
        sweeps += backups / mdp.n_states
        if isinstance(values, np.ndarray):  # the first stage is over
            break
    assert values == pytest.approx(solve(mdp, gamma, "pi").values, abs=1e-6)
    assert sweeps <= most_sweeps


def test_action_elimination_changes_no_backup_and_skips_most_actions():
    mdp, gamma = garnet(100, actions=20), 0.9
    values, previous, policy = np.zeros(101), np.zeros(100), np.zeros(100, np.int64)
    ceilings, drift, order = mdp.rewards.copy(), 0.0, np.arange(100, dtype=np.uint32)
    for _ in range(20):
        q, before = q_of(mdp, values[:-1], gamma), ceilings.copy()
        model = (Rows(*mdp.arrays[:3]), mdp.rewards, gamma)
        low, high, _ = back_up(
            *model, ceilings, drift, order, False, values, policy, np.empty(100), 0.0
        )
        residuals = q.max(axis=1) - values[:-1]
        assert policy.tolist() == q.argmax(axis=1).tolist()
        assert (low, high) == pytest.approx((residuals.min(), residuals.max()))
        assert (q <= ceilings + drift + 1e-12).all()
        values[:-1] = q.max(axis=1)
        drift += gamma * largest_rise(values, previous)[0]
    assert (ceilings != before).mean() < 0.1  # only an action that is computed gets a new ceiling


def test_inexact_policy_iteration_keeps_true_ceilings_that_rule_out_most_actions():
    mdp = garnet(200, actions=20)
    planner = _Planner(Graph(mdp), 0.999, 1e-6, None)
    list(planner.converge())
    values, ceilings = planner.estimate(), planner.ceilings + planner.drift
    assert (q_of(mdp, values, 0.999) <= ceilings).all()
    assert (ceilings < values[:, None]).mean() > 0.9


@pytest.mark.parametrize(
    ("family", "size", "most_sweeps"),
    [("garnet", 500, 53), ("forest", 500, 88), ("inventory", 100, 110), ("tandem", 2500, 700)],
)
def test_inexact_policy_iteration_proves_its_own_values_in_few_sweeps(family, size, most_sweeps):
    mdp = FAMILIES[family](size)
    proven, sweeps = run_out(inexact_policy_iteration(Graph(mdp), 0.999, 1e-6), mdp)
    residual = np.abs(q_of(mdp, proven.values, 0.999).max(axis=1) - proven.values).max()
    assert proven.error_bound <= 1e-6 and residual / (1 - 0.999) <= 2e-6
    assert sweeps <= most_sweeps


@pytest.mark.parametrize(
    ("make", "gamma", "most_sweeps"),
    [
        (lambda: maze("rooms"), 0.99, 32),
        (lambda: maze("rooms"), 1.0, 36),
        (lambda: garnet(2000), 0.999, 53),
        (lambda: racetrack(2000), 1.0, 20),
    ],
    ids=["discounted map", "map", "garnet", "racetrack"],
)
def test_auto_chooses_a_planner_that_suits_the_model(make, gamma, most_sweeps):
    solution = solve(mdp := make(), gamma)
    assert solution.converged and solution.backups / mdp.n_states <= most_sweeps
