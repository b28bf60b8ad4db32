"""Standard families of MDPs for benchmarking planners, at any size.

Every family takes `size` and `seed`, so that all can be called alike. Each raises `InputError` for
an argument that is not valid, and `LimitError` for a model that would not fit in memory.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from gridcore import checks
from gridcore.errors import InputError, LimitError
from gridcore.jit import Array
from gridcore.models.mdp import TabularMDP

DISCOUNTS = {"garnet": 0.99, "forest": 0.999, "inventory": 0.999, "tandem": 0.999, "racetrack": 1.0}
"""The `discount` of each family's models."""


def garnet(size: int, seed: int = 0, actions: int = 5, branching: int = 8) -> TabularMDP:
    """A random MDP, after Archibald, McKinnon and Thomas (1995).

    Each action's successors are drawn uniformly. Their probabilities are a uniform partition of 1,
    and the reward is uniform between 0 and 1.

    Args:
        size: the number of states.
        seed: the same seed gives the same model.
        actions: the number of actions in each state.
        branching: the number of different successors of each action; at most `size` are drawn.

    Returns:
        The model, which starts in state 0.
    """
    size, actions = _checked(size, seed), checks.integer("actions", actions, least=1)
    branching = min(checks.integer("branching", branching, least=1), size)
    n_rows, rng = size * actions, np.random.default_rng(seed)
    _require_room(n_rows * branching)
    # Floyd's sampling without replacement, for all rows at once.
    successors = np.empty((n_rows, branching), np.int32)
    for drawn, last in enumerate(range(size - branching, size)):
        choice = rng.integers(last + 1, size=n_rows, dtype=np.int32)
        is_repeat = (successors[:, :drawn] == choice[:, None]).any(axis=1)
        successors[:, drawn] = np.where(is_repeat, last, choice)
    successors.sort(axis=1)
    probabilities = rng.dirichlet(np.ones(branching), n_rows)
    offsets, rewards = np.arange(n_rows + 1) * branching, rng.random((size, actions))
    arrays = offsets, successors.ravel(), probabilities.ravel(), rewards
    return TabularMDP(*arrays, start=0, discount=DISCOUNTS["garnet"], _copy=False)


def forest(
    size: int, seed: int = 0, fire: float = 0.1, wait_reward: float = 4, cut_reward: float = 2
) -> TabularMDP:
    """Forest management, the example of MDPtoolbox (Chadès and others, 2014).

    The state is the forest's age. Action 0 waits, and the forest ages unless it burns down.
    Action 1 cuts it, for a reward of 1, or of 0 at age 0.

    Args:
        size: the number of ages; at least 2 are made.
        seed: has no effect.
        fire: the probability of a fire while waiting.
        wait_reward: the reward for waiting at the greatest age.
        cut_reward: the reward for cutting at the greatest age.

    Returns:
        The model, which starts at age 0.
    """
    size, fire = max(_checked(size, seed), 2), checks.probability("fire", fire)
    _require_room(4 * size)
    older = np.minimum(np.arange(size) + 1, size - 1)[:, None]
    rewards = np.zeros((size, 2))
    rewards[1:, 1] = 1
    rewards[-1] = checks.number("wait_reward", wait_reward), checks.number("cut_reward", cut_reward)
    return _assemble("forest", rewards, [(0, [fire, 1]), (older, [1 - fire, 0])], start=0)


def inventory(
    size: int,
    seed: int = 0,
    actions: int = 40,
    demand: float = 10,
    price: float = 4,
    unit_cost: float = 2,
    order_cost: float = 5,
    holding_cost: float = 0.05,
) -> TabularMDP:
    """Inventory control with lost sales, after Puterman (1994), section 3.2.

    The state is the stock. Action a orders a units, which arrive at once; those that do not fit
    are paid for and lost. Demand is Poisson, cut off where under 1e-9 of its probability is left.

    Args:
        size: the number of stock levels, from 0 to `size` - 1.
        seed: has no effect.
        actions: the number of order sizes, from 0 to `actions` - 1.
        demand: the mean demand in a step.
        price: the reward for each unit sold.
        unit_cost: the cost of each unit ordered.
        order_cost: the fixed cost of ordering one or more units.
        holding_cost: the cost of each unit that is in stock once the order has arrived.

    Returns:
        The model, which starts with no stock.
    """
    from scipy import sparse, stats

    size, actions = _checked(size, seed), checks.integer("actions", actions, least=1)
    if not 0 < checks.number("demand", demand) <= 1e9:
        raise InputError(f"demand must be above 0 and at most 1e9, not {demand!r}")
    most = min(int(stats.poisson.isf(1e-9, demand)), size - 1)
    _require_room(size * actions * (most + 1))
    demands, stocks = np.arange(most + 1), np.arange(size)
    probabilities = np.append(
        stats.poisson.pmf(demands[:-1], demand), stats.poisson.sf(most - 1, demand)
    )
    probabilities /= probabilities.sum()
    left = np.maximum(stocks[:, None] - demands, 0)
    selling = sparse.csr_array(
        (np.tile(probabilities, size), (np.repeat(stocks, most + 1), left.ravel()))
    )
    selling.eliminate_zeros()
    orders = np.arange(actions)
    stocked = np.minimum(stocks[:, None] + orders, size - 1)
    rewards = (
        checks.number("price", price) * ((stocks[:, None] - left) @ probabilities)[stocked]
        - checks.number("holding_cost", holding_cost) * stocked
        - checks.number("unit_cost", unit_cost) * orders
        - checks.number("order_cost", order_cost) * (orders > 0)
    )
    matrix = selling[stocked.ravel()]
    arrays = matrix.indptr, matrix.indices, matrix.data, rewards
    return TabularMDP(*arrays, start=0, discount=DISCOUNTS["inventory"], _copy=False)


def tandem(
    size: int,
    seed: int = 0,
    arrival: float = 0.3,
    service: float = 0.35,
    second_cost: float = 2,
    loss_cost: float = 10,
) -> TabularMDP:
    """Two queues in tandem, after Rosberg, Varaiya and Walrand (1982), with finite buffers.

    Each queue holds fewer than n customers, and state `n * first + second` gives their lengths. At
    most one event happens in a step: a customer arrives, or a server finishes one. The first server
    works only under action 1, and only if the second queue has room.

    Args:
        size: roughly the number of states; n is its rounded square root, and at least 2.
        seed: has no effect.
        arrival: the probability that a customer arrives.
        service: the probability that a working server finishes a customer.
        second_cost: a step's cost for each customer in the second queue. In the first it is 1.
        loss_cost: the cost of a customer who arrives when the first queue is full.

    Returns:
        The model, which starts with both queues empty.
    """
    side = max(round(math.sqrt(_checked(size, seed))), 2)
    idle = 1 - checks.probability("arrival", arrival) - 2 * checks.probability("service", service)
    if idle < -1e-12:
        raise InputError("arrival + 2 × service must be at most 1")
    _require_room(8 * side**2)
    state = np.arange(side**2)[:, None]
    first, second = np.divmod(state, side)
    is_full, moves_on = first == side - 1, (first > 0) & (second < side - 1) & [False, True]
    costs = first + checks.number("second_cost", second_cost) * second
    costs = costs + checks.number("loss_cost", loss_cost) * arrival * is_full
    events = [
        (state + side * ~is_full, arrival),
        (state + (1 - side) * moves_on, service),
        (state - (second > 0), service),
        (state, idle if idle > 1e-12 else 0),
    ]
    return _assemble("tandem", np.tile(-costs, 2), events, start=0)


def racetrack(size: int, seed: int = 0, top_speed: int = 5, slip: float = 0.1) -> TabularMDP:
    """A race round one corner, after Barto, Bradtke and Singh (1995).

    The track runs up the left side of a square, and then along the top to the finish beyond its
    right side. A state is a cell and a velocity; states are numbered by row, column, and velocity
    down and right. Action `3 * (down + 1) + right + 1` adds -1, 0 or 1 to each component of the
    velocity. The car then moves in a straight line. If that leaves the track, it returns to the
    start. Each step costs 1.

    Args:
        size: roughly the number of states.
        seed: has no effect.
        top_speed: the most cells that the car moves in a step, along each axis.
        slip: the probability that an action leaves the velocity as it was. It must be below 1.

    Returns:
        The model, which starts at rest in the bottom left cell.
    """
    size, top_speed = _checked(size, seed), checks.integer("top_speed", top_speed, least=1)
    if checks.probability("slip", slip) == 1:
        raise InputError("slip must be below 1, or the car never moves")
    n_speeds = 2 * top_speed + 1
    width = max(round(math.sqrt(size / 4) / n_speeds), 1)
    side = round(2.5 * width)  # so that the track has about 4 × width² cells
    _require_room(18 * width * (2 * side - width) * n_speeds**2)
    velocities = np.indices((n_speeds, n_speeds)).reshape(2, -1) - top_speed
    on_track = np.indices((side, side)).min(axis=0) < width
    landings, start = _landings(on_track, width, velocities)
    accelerations = np.indices((3, 3)).reshape(2, 1, 9) - 1
    down, right = np.clip(velocities[..., None] + accelerations, -top_speed, top_speed) + top_speed
    accelerated = landings[:, down * n_speeds + right].reshape(-1, 9)
    events = [(accelerated, 1 - slip), (landings.reshape(-1, 1), slip)]
    return _assemble("racetrack", np.full(accelerated.shape, -1.0), events, start)


def _landings(on_track: Array, width: int, velocities: Array) -> tuple[Array, int]:
    """The state that follows a move from each cell at each velocity; and the start state."""
    side, n_velocities = len(on_track), velocities.shape[1]
    numbers = on_track.cumsum().reshape(side, side) - 1
    start = int(numbers[-1, 0]) * n_velocities + n_velocities // 2
    cells = np.argwhere(on_track).T[..., None]
    lengths = np.maximum(np.abs(velocities).max(axis=0), 1)
    landings = np.full((cells.shape[1], n_velocities), -1)
    for step in range(1, lengths.max() + 1):  # a cell at a time along the longer direction
        offsets = np.rint(velocities * np.minimum(step, lengths) / lengths).astype(int)
        row, column = cells + offsets[:, None]
        cell = row.clip(0, side - 1), column.clip(0, side - 1)
        crashes = (row != cell[0]) | (column != cell[1]) | ~on_track[cell]
        finishes = (column >= side) & (row >= 0) & (row < width)
        landings[(landings < 0) & finishes] = landings.size
        landings[(landings < 0) & crashes] = start
    arrivals = numbers[cell] * n_velocities + np.arange(n_velocities)
    return np.where(landings < 0, arrivals, landings), start


def _checked(size: int, seed: int) -> int:
    checks.seed(seed)
    return checks.integer("size", size, least=1)


def _require_room(n_outcomes: int) -> None:
    if n_outcomes >= 2**31:
        raise LimitError("an MDP can hold at most 2^31 transitions")
    checks.fits_memory("building this model", 64 * n_outcomes)


def _assemble(
    family: str, rewards: Array, events: Sequence[tuple[ArrayLike, ArrayLike]], start: int
) -> TabularMDP:
    """The MDP of these events: (successor, probability) pairs that broadcast to [state, action]."""
    successors, probabilities = (
        np.stack([np.broadcast_to(part, rewards.shape) for part in parts], axis=-1).ravel()
        for parts in zip(*events, strict=True)
    )
    rows = np.repeat(np.arange(rewards.size), len(events))
    outcomes = rows, successors, probabilities, rewards
    return TabularMDP.from_outcomes(*outcomes, start, discount=DISCOUNTS[family])


FAMILIES: dict[str, Callable[..., TabularMDP]] = {
    family.__name__: family for family in (garnet, forest, inventory, tandem, racetrack)
}
"""The function for each family's name."""
