"""Steps a second with random actions, resets included, against peers in the same run.

    python benchmarks/stepping.py

EnvPool (`pip install envpool`) and Jumanji (`pip install jumanji dm-tree`) join if installed.
Contenders take turns, and each keeps its best round, so that a busy moment favours nobody.
"""

import importlib.util
import os
import subprocess
import sys
import time
import tracemalloc

import gymnasium as gym
import numpy as np

import gym_kuimaze  # noqa: F401
import gym_vacuum  # noqa: F401

N = 4096
ROUNDS = 7
DRAWN = f"KuiMaze-v0, 9×9 rooms drawn at each reset, × {N}"
FROM_RULES = ("VacuumBattery-v0", "MazeKeys-v0", "TMaze-v0")
RNG = np.random.default_rng(0)

PAIRS = [
    ("KuiMaze-v0", "FrozenLake8x8-v1"),
    ("Vacuum2D-v0", "FrozenLake8x8-v1"),
    ("KuiMaze-v0 × 4096", "CartPole-v1 × 4096"),
    ("KuiMaze-v0 × 4096", "EnvPool FrozenLake8x8-v1 × 4096"),
    ("Vacuum2D-v0 × 4096", "CartPole-v1 × 4096"),
    ("Vacuum2D-v0 × 4096", "Jumanji Cleaner × 4096"),
    *((name, "FrozenLake8x8-v1") for name in FROM_RULES),
    *((f"{name} × 4096", "CartPole-v1 × 4096") for name in FROM_RULES),
]


def single(env_id):
    env = gym.make(env_id)
    env.reset(seed=0)
    actions = RNG.integers(env.action_space.n, size=60_000).tolist()

    def run():
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return len(actions)

    return run


def stepper(envs, n_actions, steps, dtype=np.int64):
    envs.reset()
    actions = RNG.integers(n_actions, size=(steps, N), dtype=dtype)

    def run():
        for batch in actions:
            envs.step(batch)
        return actions.size

    return run


def vector(env_id, **arguments):
    envs = gym.make_vec(env_id, N, **arguments)
    return stepper(envs, envs.single_action_space.n, 903)  # three whole vacuum episodes


def envpool_lake():
    import envpool

    envs = envpool.make("FrozenLake8x8-v1", env_type="gymnasium", num_envs=N)
    return stepper(envs, 4, 60, np.int32)


def jumanji_cleaner():
    """One agent on 10 × 10, jitted and vmapped, with no resets."""
    import jax
    from jumanji.environments import Cleaner
    from jumanji.environments.routing.cleaner.generator import RandomGenerator

    env = Cleaner(RandomGenerator(num_rows=10, num_cols=10, num_agents=1))
    first, _ = jax.jit(jax.vmap(env.reset))(jax.random.split(jax.random.PRNGKey(0), N))
    step = jax.jit(jax.vmap(env.step))
    actions = [jax.numpy.asarray(a) for a in RNG.integers(4, size=(200, N, 1), dtype=np.int32)]

    def run():
        state = first
        for batch in actions:
            state, timestep = step(state, batch)
        jax.block_until_ready((state, timestep))
        return len(actions) * N

    return run


def rates(contenders):
    best = dict.fromkeys(contenders, 0.0)
    for _ in range(ROUNDS):
        for name, run in contenders.items():
            began = time.perf_counter()
            steps = run()
            best[name] = max(best[name], steps / (time.perf_counter() - began))
    return best


def bytes_an_env(env_id, n=100_000):
    """What a vector env holds between steps, its spaces included."""
    tracemalloc.start()
    envs = gym.make_vec(env_id, n)
    envs.reset(seed=0)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return held / envs.num_envs


def seconds_to_first_step(env_id):
    code = f"import gymnasium as g; e = g.make({env_id!r}); e.reset(); e.step(0)"
    times = []
    for _ in range(5):
        began = time.perf_counter()
        subprocess.run([sys.executable, "-c", code], check=True)
        times.append(time.perf_counter() - began)
    return min(times)


def main():
    ours = ("KuiMaze-v0", "Vacuum2D-v0", *FROM_RULES)
    contenders = {name: single(name) for name in ("FrozenLake8x8-v1", *ours)}
    for name in ("CartPole-v1", "VacuumTrivial-v0", *ours):
        contenders[f"{name} × {N}"] = vector(name)
    drawn = {"map": "rooms", "size": (9, 9), "redraw": True}
    contenders[DRAWN] = vector("KuiMaze-v0", **drawn)
    contenders[f"Flat/Vacuum2D-v0 × {N}"] = vector("Flat/Vacuum2D-v0")
    if importlib.util.find_spec("envpool"):
        contenders[f"EnvPool FrozenLake8x8-v1 × {N}"] = envpool_lake()
    if importlib.util.find_spec("jumanji"):
        contenders[f"Jumanji Cleaner × {N}"] = jumanji_cleaner()
    rate = rates(contenders)

    print("| Ours | M steps/s | Peer | M steps/s | Ratio |\n|---|---|---|---|---|")
    for ours, peer in PAIRS:
        if peer in rate:
            print(
                f"| {ours} | {rate[ours] / 1e6:.3g} | {peer} | {rate[peer] / 1e6:.3g} "
                f"| {rate[ours] / rate[peer]:.1f}× |"
            )
    print(f"\nVacuumTrivial-v0 × {N}: {rate[f'VacuumTrivial-v0 × {N}'] / 1e6:.3g} M steps/s")
    print(f"{DRAWN}: {rate[DRAWN] / rate[f'CartPole-v1 × {N}']:.2f}× CartPole")
    print(f"Flat/Vacuum2D-v0 × {N}: {rate[f'Flat/Vacuum2D-v0 × {N}'] / 1e6:.3g} M steps/s")
    for env_id in ("gym_kuimaze:KuiMaze-v0", "gym_vacuum:Vacuum2D-v0", "CartPole-v1"):
        print(
            f"{env_id}: {bytes_an_env(env_id):.0f} bytes an env, "
            f"{seconds_to_first_step(env_id):.2f} s from process start to the first step"
        )


if __name__ == "__main__":
    os.environ["PEAS_ALWAYS_COMPILE"] = "1"
    main()
