"""Copies of an MDP with some of its actions changed."""

import numpy as np

from gridcore import TabularMDP
from gridcore.jit import Array


def rewired(
    mdp: TabularMDP, links: Array, copy_of: Array | None = None, aliases: Array | None = None
) -> TabularMDP:
    """A new MDP with the same states, in which each action is a link or a copy of an old action.

    Args:
        mdp: the old MDP.
        links: action a of state s leads to `links[s, a]` with no reward. Where that is -1, the
            action is a copy. There may be more actions here than `mdp` has.
        copy_of: the old action that each copy is of. By default an action is a copy of itself.
        aliases: in the copies, each successor t is replaced by `aliases[t]`.
    """
    from scipy import sparse

    if copy_of is None:
        copy_of = np.arange(links.shape[1]) % mdp.n_actions
    # Each new row is one of the old rows, or else a row of the identity matrix, which is a link.
    identity = sparse.eye_array(mdp.n_states + 1, format="csr")
    old_rows = np.arange(mdp.n_states)[:, None] * mdp.n_actions + copy_of
    rows = np.where(links >= 0, mdp.rewards.size + links, old_rows)
    matrix = sparse.vstack([mdp.matrix, identity], format="csr")
    if aliases is not None:
        matrix.indices[: len(mdp.successors)] = aliases[mdp.successors]
    matrix = matrix[rows.reshape(-1)]
    rewards = np.append(mdp.rewards, np.zeros(mdp.n_states + 1))[rows]
    return TabularMDP(matrix.indptr, matrix.indices, matrix.data, rewards, _copy=False)
