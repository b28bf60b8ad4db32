"""A POMDP in the terms of Cassandra's format, which has no step limit and no first percept.

A step limit of H makes H + 1 copies of the states, one for each number of steps taken. The last
copy pays nothing and ends the episode.

A first percept needs a step before it. So one more state is the start, from which every action
draws a state from the prior, and pays nothing. That step would discount all that follows, so the
rewards are divided by the discount.
"""

import dataclasses

import numpy as np

from gridcore.errors import InputError
from gridcore.models.files.entries import require_few
from gridcore.models.mdp import TabularMDP
from gridcore.models.pomdp import TabularPOMDP


def unrolled(pomdp: TabularPOMDP) -> TabularPOMDP:
    """A model of the same value with `after_action` and no `horizon`.

    Raises `LimitError` if it is too large, and `InputError` if the format cannot hold it.
    """
    from scipy import sparse

    mdp, sensing, prior = pomdp.mdp, pomdp.percepts_after_actions(), pomdp.prior
    matrix, rewards, names = mdp.matrix, mdp.rewards, mdp.state_names
    goes_on, ends = matrix[:, :-1], matrix[:, -1:]
    if (steps := pomdp.horizon) is not None:
        if steps == 0:
            raise InputError("a .pomdp file cannot hold a step limit of 0; write an .npz")
        require_few((steps + 1) * max(matrix.nnz, sensing.nnz))
        goes_on = sparse.kron(sparse.eye_array(steps + 1, k=1), goes_on, format="csr")
        ends = np.r_[np.tile(ends.toarray(), (steps, 1)), np.ones(ends.shape)]
        rewards = np.r_[np.tile(rewards, (steps, 1)), np.zeros_like(rewards)]
        sensing = sensing[np.tile(np.arange(mdp.rewards.size), steps + 1)]
        prior = np.r_[prior, np.zeros(steps * mdp.n_states)]
        names = names and [*names, *(f"{s}-after-{t + 1}" for t in range(steps) for s in names)]
    matrix = sparse.hstack([goes_on, sparse.csr_array(ends)], format="csr")
    if not pomdp.after_action:
        if mdp.discount == 0:
            raise InputError("with a first percept, a .pomdp file needs a discount above 0")
        draw = sparse.csr_array(np.r_[prior / prior.sum(), 0][None])
        matrix = sparse.vstack([matrix, *[draw] * mdp.n_actions], format="csr")
        matrix = sparse.hstack([matrix[:, :-1], 0 * matrix[:, -1:], matrix[:, -1:]], format="csr")
        rewards = np.vstack([rewards / (mdp.discount or 1), np.zeros(mdp.n_actions)])
        sensing = sparse.vstack([sensing, sensing[: mdp.n_actions]], format="csr")  # never used
        prior = np.r_[np.zeros(len(prior)), 1]
        names = names and [*names, max(names, key=len) + "-begin"]
    matrix.eliminate_zeros()
    is_numbered = pomdp.action_names == tuple(map(str, range(mdp.n_actions)))
    plain = TabularMDP(
        matrix.indptr,
        matrix.indices,
        matrix.data,
        rewards,
        start_distribution=prior,
        discount=mdp.discount,
        from_costs=mdp.from_costs,
        state_names=names,
        action_names=None if is_numbered else pomdp.action_names,
    )
    return TabularPOMDP.from_mdp(plain, sensing, percept_names=pomdp.percept_names)


def rolled_up(plain: TabularPOMDP, horizon: int | None, after_action: bool) -> TabularPOMDP:
    """The model that `unrolled` turns into `plain`. Raises `InputError` if there is none."""
    if horizon is None and after_action:
        return plain
    try:
        model = _first_copy(plain, horizon, after_action)
        if _agree(unrolled(model), plain):
            return model
    except InputError:
        pass
    raise InputError("the notes on its step limit or first percept do not fit it; delete them")


def _first_copy(plain: TabularPOMDP, horizon: int | None, after_action: bool) -> TabularPOMDP:
    from scipy import sparse

    mdp, n_actions = plain.mdp, plain.mdp.n_actions
    n_states, left = divmod(mdp.n_states - (not after_action), (horizon or 0) + 1)
    if left or not n_states:
        raise InputError("the states are not whole copies")
    matrix, first = mdp.matrix, n_states if horizon else 0
    prior = plain.prior if after_action else matrix[[-1]].toarray()[0]
    matrix, sensing = matrix[: n_states * n_actions], plain.percept_chances[: n_states * n_actions]
    matrix = sparse.hstack([matrix[:, first : first + n_states], matrix[:, -1:]], format="csr")
    hidden = dataclasses.replace(
        mdp,
        offsets=matrix.indptr,
        successors=matrix.indices,
        probabilities=matrix.data,
        rewards=mdp.rewards[:n_states] * (1 if after_action else mdp.discount or 1),
        start=None,
        start_distribution=prior[:n_states],
        state_names=mdp.state_names and mdp.state_names[:n_states],
    )
    return TabularPOMDP.from_mdp(
        hidden,
        sensing if after_action else sensing[::n_actions],
        after_action=after_action,
        horizon=horizon,
        percept_names=plain.percept_names,
    )


def _agree(one: TabularPOMDP, other: TabularPOMDP) -> bool:
    return (
        abs(one.mdp.matrix - other.mdp.matrix).max() <= 1e-12
        and abs(one.percept_chances - other.percept_chances).max() <= 1e-12
        and np.allclose(one.prior, other.prior, rtol=0, atol=1e-12)
        and np.allclose(one.mdp.rewards, other.mdp.rewards, rtol=1e-12, atol=0)
    )
