"""`solve` against QuantEcon, mdpsolver and Storm, in CPU seconds to values within 1e-6.

    pip install quantecon mdpsolver stormpy
    python benchmarks/planning.py [families] [MAP[:GAMMA] ...]

`families`, the default, times each solver on a model that is already in its own form. For a map,
everyone's time includes building the model from the env. Each contender runs in a forked process
and keeps the best of its repeats. A peer's time is that of its fastest accurate method, and a
method is stopped once it is slower than the fastest other. Storm runs in sound mode, and need only
reach its own relative precision of 1e-6.
"""

import functools
import multiprocessing
import os
import sys
import time

import gymnasium as gym
import mdpsolver
import numpy as np
import psutil
import stormpy
from quantecon.markov import DiscreteDP
from stormpy import datastructures, models

import gym_kuimaze  # noqa: F401
from agents.planning import solve
from gridcore import TabularMDP, generate
from gridcore.families import DISCOUNTS, FAMILIES

TOL = 1e-6
LIMIT = 60  # CPU seconds
SIZES = {
    "garnet": 50_000,
    "forest": 100_000,
    "inventory": 1501,
    "tandem": 62_500,
    "racetrack": 156_816,
}
SIDES = {"random": 400, "rooms": 300, "maze": 401}


# Each contender puts the model in its own form, and returns the function that solves it.
def ours(mdp, gamma):
    def run():
        solution = solve(mdp, gamma, tol=TOL)
        assert solution.converged
        return solution.values

    return run


def stochastic(mdp):
    """(P, R), with an absorbing state only if it is needed: one spoils the peers' span tests."""
    return mdp.to_scipy(absorbing=mdp.successors.max() == mdp.end)


def quantecon(mdp, gamma, method):
    transitions, rewards = stochastic(mdp)
    states, actions = np.divmod(np.arange(rewards.size), rewards.shape[1])
    model = DiscreteDP(rewards.ravel(), transitions, gamma, states, actions)
    return lambda: model.solve(method, epsilon=2 * TOL, max_iter=10**6).v  # within epsilon / 2


def mdp_solver(mdp, gamma, algorithm, update):
    transitions, rewards = stochastic(mdp)
    ends, n_actions = transitions.indptr.tolist(), rewards.shape[1]

    def nested(array):
        flat = array.tolist()
        rows = [flat[ends[k] : ends[k + 1]] for k in range(rewards.size)]
        return [rows[k : k + n_actions] for k in range(0, len(rows), n_actions)]

    model = mdpsolver.model()
    model.mdp(
        discount=gamma,
        rewards=rewards.tolist(),
        tranMatProbs=nested(transitions.data),
        tranMatColumns=nested(transitions.indices),
    )

    def run():
        model.solve(algorithm=algorithm, tolerance=TOL, update=update, parallel=False)
        return np.array(model.getValueVector())

    return run


def storm(mdp, gamma):
    """The discount becomes a probability of ending. A charge for ending makes each cost ≥ 0."""
    from scipy import sparse

    rewards, inner = mdp.rewards.ravel(), gamma * mdp.matrix[:, :-1]
    ends = 1 - gamma + gamma * mdp.matrix[:, [-1]].toarray().ravel()
    charge = (rewards[ends > 0] / ends[ends > 0]).max()
    matrix = sparse.block_array([[inner, ends[:, None]], [None, np.ones((1, 1))]]).tocsr().tocoo()
    builder = datastructures.SparseMatrixBuilder(0, 0, 0, False, True, 0)
    groups = list(range(0, rewards.size + 1, mdp.n_actions))
    builder.add_next_values(matrix.row.tolist(), matrix.col.tolist(), matrix.data.tolist(), groups)
    labels = models.StateLabeling(mdp.n_states + 1)
    for label, state in (("init", mdp.start), ("end", mdp.end)):
        labels.add_label(label)
        labels.add_label_to_state(label, state)
    costs = np.append(np.maximum(charge * ends - rewards, 0), 0).tolist()
    cost_model = models.SparseRewardModel(optional_state_action_reward_vector=costs)
    model = models.SparseMdp(
        models.SparseModelComponents(builder.build(), labels, {"": cost_model})
    )
    query, sound = stormpy.parse_property('Rmin=? [F "end"]'), stormpy.environments.sound()

    def run():
        result = stormpy.model_checking(model, query, environment=sound)
        return lambda: charge - np.array(result.get_finite_value_vector())  # copied off the clock

    return run


PEERS = {
    "QuantEcon": {m: functools.partial(quantecon, method=m) for m in ("mpi", "pi", "vi")},
    "mdpsolver": {
        f"{a}, {u}": functools.partial(mdp_solver, algorithm=a, update=u)
        for a, u in (("mpi", "standard"), ("mpi", "gs"), ("pi", "standard"), ("vi", "standard"))
    },
    "Storm": {"sound": storm},
}


def repeat(contender, problem, gamma, pipe):
    """Sends None when the clock starts, and then the seconds and the values."""
    for _ in range(15):
        run = contender(problem, gamma) if isinstance(problem, TabularMDP) else None
        pipe.send(None)
        start = time.process_time()
        values = (run or contender(TabularMDP.of(problem), gamma))()
        seconds = time.process_time() - start
        pipe.send((seconds, values() if callable(values) else values))
        if time.process_time() > 1.5:
            break


def timed(contender, problem, gamma, truth, limit):
    """The best time to accurate values; infinite if there is none within `limit`."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    arguments = contender, problem, gamma, sender
    child = multiprocessing.get_context("fork").Process(target=repeat, args=arguments)
    child.start()
    sender.close()
    process, best, deadline = psutil.Process(child.pid), np.inf, np.inf
    allowed = 1.01 * TOL * (2 + 2 * np.abs(truth).max() if contender is storm else 1)
    try:
        while (used := sum(process.cpu_times()[:2])) < deadline:
            if not receiver.poll(0.02):
                continue
            if (message := receiver.recv()) is None:
                deadline = sum(process.cpu_times()[:2], 1.2 * limit + 0.1)
                continue
            seconds, values = message
            deadline = used + LIMIT
            if np.abs(values[: len(truth)] - truth).max() <= allowed:
                best = min(best, seconds)
    except EOFError:
        child.join()
        if child.exitcode:  # a crash must not pass for slowness
            raise RuntimeError(f"{contender} failed with the exit code {child.exitcode}") from None
    child.kill()
    child.join()
    return best


def cases(argument):
    if argument != "families":
        path, _, gamma = argument.partition(":")
        yield path.rpartition("/")[2], gym.make("KuiMaze-v0", map=path), float(gamma or 0.99)
        return
    for name, size in SIZES.items():
        yield name, FAMILIES[name](size), DISCOUNTS[name]
    for layout, side in SIDES.items():
        env = gym.make("KuiMaze-v0", map=generate(layout, (side, side)))
        yield f"{layout} {side} × {side}", TabularMDP.of(env), 1.0


def race(problem, gamma, truth, fastest):
    """A cell of the table for each peer, and the best time if any is below `fastest`."""
    cells = []
    for peer, methods in PEERS.items():
        # Only Storm solves γ = 1. With a discount, maps are compared with the other two.
        if (peer != "Storm") if gamma == 1 else (peer == "Storm" and isinstance(problem, gym.Env)):
            cells.append("")
            continue
        best, best_method, limit = np.inf, "", fastest
        for method, contender in methods.items():
            if (seconds := timed(contender, problem, gamma, truth, min(best, limit))) < best:
                best, best_method = seconds, method
        cells.append(f"{best:.3g} s ({best_method})" if best_method else f"over {limit:.3g} s")
        fastest = min(fastest, best)
    return cells, fastest


def compare(name, problem, gamma):
    """Print a row of the table, and return its ratio."""
    truth = solve(problem, gamma, tol=TOL / 100).values  # this also compiles what `solve` needs
    own = timed(ours, problem, gamma, truth, LIMIT)
    # The limit rises only if no peer meets it, so that a slow method does not hold up the run.
    is_map = gamma == 1 or isinstance(problem, gym.Env)
    for factor in (64, np.inf) if is_map else (8, 64, np.inf):
        limit = min(factor * own, LIMIT)
        cells, fastest = race(problem, gamma, truth, limit)
        if fastest < limit or limit == LIMIT:
            break
    shape = "{:,} × {}".format(*TabularMDP.of(problem).rewards.shape)
    cells = [name, shape, f"{gamma:g}", f"{own:.3g} s", *cells, f"{fastest / own:.1f}×"]
    print(f"| {' | '.join(cells)} |", flush=True)
    return fastest / own


def main():
    for contender in PEERS["QuantEcon"].values():  # compiling is no part of the time
        contender(FAMILIES["garnet"](20), 0.9)()
    print(f"| Model | States × actions | γ | `auto` | {' | '.join(PEERS)} | Ratio |")
    print("|---" * 8 + "|")
    ratios = {}
    for argument in sys.argv[1:] or ["families"]:
        group = "families" if argument == "families" else "maps"
        ratios.setdefault(group, []).extend(compare(*case) for case in cases(argument))
    for group, found in ratios.items():
        mean = np.exp(np.log(found).mean())
        print(f"\nGeometric mean of the {group}: {mean:.1f}×")


if __name__ == "__main__":
    os.environ["PEAS_ALWAYS_COMPILE"] = "1"
    main()
