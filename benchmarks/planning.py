"""`solve` against QuantEcon and mdpsolver, from a loaded env to values within 1e-6.

    pip install quantecon mdpsolver
    python benchmarks/planning.py [MAP[:GAMMA] ...]

Everyone's time includes building the model. Each contender runs in a forked process under a time
limit, and keeps the best of its repeats. A peer's time is that of its fastest accurate method.
"""

import functools
import multiprocessing
import sys
import time

import gymnasium as gym
import mdpsolver
import numpy as np
from quantecon.markov import DiscreteDP

import gym_kuimaze  # noqa: F401
from agents.planning import solve
from gridcore import generate

TOL = 1e-6
LIMIT = 90  # seconds
GENERATED = [("maze", 201, 0.99), ("random", 201, 0.99), ("rooms", 201, 0.999), ("maze", 801, 0.99)]


def ours(env, gamma):
    solution = solve(env, gamma, tol=TOL)
    assert solution.converged
    return solution.values


def quantecon(env, gamma, method):
    transitions, rewards = env.unwrapped.to_mdp().to_scipy(absorbing=True)
    states, actions = np.divmod(np.arange(rewards.size), rewards.shape[1])
    model = DiscreteDP(rewards.ravel(), transitions, gamma, states, actions)
    return model.solve(method, epsilon=2 * TOL, max_iter=10**6).v[:-1]  # within epsilon / 2


def mdp_solver(env, gamma, update):
    transitions, rewards = env.unwrapped.to_mdp().to_scipy(absorbing=True)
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
    model.solve(algorithm="mpi", tolerance=TOL, update=update)
    return np.array(model.getValueVector())[:-1]


PEERS = {
    "QuantEcon": {m: functools.partial(quantecon, method=m) for m in ("mpi", "vi", "pi")},
    "mdpsolver": {u: functools.partial(mdp_solver, update=u) for u in ("standard", "gs")},
}


def repeat(planner, env, gamma, pipe):
    began = time.perf_counter()
    for _ in range(15):
        start = time.perf_counter()
        values = planner(env, gamma)
        pipe.send((time.perf_counter() - start, values))
        if time.perf_counter() - began > 4:
            break


def timed(planner, env, gamma, truth, limit):
    """The best time to accurate values; infinite if there is none within `limit`."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    arguments = planner, env, gamma, sender
    child = multiprocessing.get_context("fork").Process(target=repeat, args=arguments)
    child.start()
    sender.close()
    best = np.inf
    try:
        while receiver.poll(limit + 0.5):
            seconds, values = receiver.recv()
            if np.abs(values - truth).max() <= 1.01 * TOL:
                best = min(best, seconds)
    except EOFError:
        pass
    child.kill()
    child.join()
    return best


def cases():
    for argument in sys.argv[1:]:
        path, _, gamma = argument.partition(":")
        yield path.rpartition("/")[2], path, float(gamma or 0.99)
    for layout, side, gamma in [] if sys.argv[1:] else GENERATED:
        yield f"{layout} {side} × {side}", generate(layout, (side, side)), gamma


def main():
    for planner in (ours, *PEERS["QuantEcon"].values()):  # compiling is no part of the time
        planner(gym.make("KuiMaze-v0"), 0.9)
    print("| Map | States | γ | `auto` | QuantEcon | mdpsolver | Ratio | `auto` at γ = 1 |")
    print("|---" * 8 + "|")
    ratios = []
    for name, source, gamma in cases():
        env = gym.make("KuiMaze-v0", map=source)
        truth = solve(env, gamma, tol=TOL / 100).values
        own, fastest, cells = timed(ours, env, gamma, truth, LIMIT), LIMIT, []
        for methods in PEERS.values():
            best, best_method, limit = np.inf, "", fastest  # what is slower cannot matter
            for method, planner in methods.items():
                if (seconds := timed(planner, env, gamma, truth, min(best, limit))) < best:
                    best, best_method = seconds, method
            cells.append(f"{best:.3g} s ({best_method})" if best_method else f"over {limit:.3g} s")
            fastest = min(fastest, best)
        ratios.append(fastest / own)
        undiscounted = timed(ours, env, 1.0, solve(env).values, LIMIT)
        print(
            f"| {name} | {len(truth):,} | {gamma} | {own:.3g} s | {' | '.join(cells)} "
            f"| {ratios[-1]:.0f}× | {undiscounted:.3g} s |",
            flush=True,
        )
    print(
        f"\nGeometric mean: {np.exp(np.log(ratios).mean()):.1f}× (targets: 10× a row, 25× in all)"
    )


if __name__ == "__main__":
    main()
