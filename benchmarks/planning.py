"""`solve` against QuantEcon, mdpsolver and Storm, in CPU seconds to values within 1e-6.

    pip install quantecon mdpsolver stormpy
    python benchmarks/planning.py [families] [arrays] [undiscounted] [MAP[:GAMMA] ...]
    python benchmarks/planning.py FILE.umb:reach=LABEL[,avoid=LABEL][,reward=NAME][,minimise] ...

`families`, the default, `undiscounted` and UMB files time each solver on a model that is already in
its own form. For `arrays` and maps, everyone's time includes building the model from the same
arrays or env. Each contender runs in a forked process and keeps the best of its repeats. A peer's
time is that of its fastest accurate method, and a method is stopped once it is slower than the
fastest other. Storm runs in sound mode, and need only reach its own relative precision of 1e-6.
Without a discount it also gives a policy, as `solve` always does.
"""

import functools
import multiprocessing
import os
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import psutil
from planning_contenders import PEERS, TOL, Arrays, ours, storm, storm_query
from planning_models import GROUPS, maps

from agents.planning import solve
from gridcore import TabularMDP, load_model
from gridcore.families import FAMILIES

LIMIT = 60  # CPU seconds
COLUMNS = ["Model", "States × actions", "γ", "`auto`", *PEERS, "Ratio"]
QUERY_COLUMNS = ["Query", "States × actions", "Value", "Storm's value", "`auto`", "Storm", "Ratio"]


def repeat(build, counts_building, pipe):
    """Sends None when the clock starts, and then the seconds and the values."""
    for _ in range(15):
        run = None if counts_building else build()
        pipe.send(None)
        start = time.process_time()
        values = (run or build())()
        seconds = time.process_time() - start
        pipe.send((seconds, values() if callable(values) else values))
        if time.process_time() > 1.5:
            break


def runs(build, limit, counts_building=False):
    """The seconds and the values of each repeat, until one takes longer than `limit`."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    arguments = build, counts_building, sender
    child = multiprocessing.get_context("fork").Process(target=repeat, args=arguments)
    child.start()
    sender.close()
    process, deadline = psutil.Process(child.pid), np.inf
    try:
        while (used := sum(process.cpu_times()[:2])) < deadline:
            if not receiver.poll(0.02):
                continue
            if (message := receiver.recv()) is None:
                deadline = sum(process.cpu_times()[:2], 1.2 * limit + 0.1)
                continue
            deadline = used + LIMIT
            yield message
    except EOFError:
        child.join()
        if child.exitcode:  # a crash must not pass for slowness
            raise RuntimeError(f"{build} failed with the exit code {child.exitcode}") from None
    child.kill()
    child.join()


def timed(contender, problem, gamma, truth, limit):
    """The best time to accurate values; infinite if there is none within `limit`."""
    allowed = 1.01 * TOL * (2 + 2 * np.abs(truth).max() if contender is storm else 1)
    build, best = functools.partial(contender, problem, gamma), np.inf
    for seconds, values in runs(build, limit, not isinstance(problem, TabularMDP)):
        if np.abs(values[: len(truth)] - truth).max() <= allowed:
            best = min(best, seconds)
    return best


def rivals(problem, gamma):
    """Only Storm solves γ = 1, and only QuantEcon takes the arrays as they are."""
    if gamma == 1:
        return ["Storm"]
    if isinstance(problem, Arrays):
        return ["QuantEcon"]
    return ["QuantEcon", "mdpsolver"] if isinstance(problem, gym.Env) else list(PEERS)


def race(problem, gamma, truth, fastest):
    """A cell of the table for each peer, and the best time if any is below `fastest`."""
    cells = []
    for peer, methods in PEERS.items():
        if peer not in rivals(problem, gamma):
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
    """The cells of a row of the table, and its ratio."""
    mdp = TabularMDP.of(problem)
    truth = solve(mdp, gamma, tol=TOL / 100).values  # this also compiles what `solve` needs
    if isinstance(problem, Arrays):  # QuantEcon compiles for each form
        PEERS["QuantEcon"]["mpi"](problem, gamma)()
    own = timed(ours, problem, gamma, truth, LIMIT)
    # The limit rises only if no peer meets it, so that a slow method does not hold up the run.
    is_map = gamma == 1 or isinstance(problem, gym.Env)
    for factor in (64, np.inf) if is_map else (8, 64, np.inf):
        limit = min(factor * own, LIMIT)
        cells, fastest = race(problem, gamma, truth, limit)
        if fastest < limit or limit == LIMIT:
            break
    shape = "{:,} × {}".format(*mdp.rewards.shape)
    return [name, shape, f"{gamma:g}", f"{own:.3g} s", *cells], fastest / own


def compare_query(argument):
    """As `compare`, for a UMB file and its objective. A solver that is stopped has no value."""
    path, _, settings = argument.partition(":")
    words = (setting.partition("=") for setting in settings.split(",") if setting)
    objective = {key: value or True for key, _, value in words}
    mdp = load_model(path, **objective)
    value = mdp.at_start(ours(mdp, 1.0)()) * (-1 if mdp.from_costs else 1) + 0  # this compiles
    own = min(seconds for seconds, _ in runs(functools.partial(ours, mdp, 1.0), np.inf))
    storm_runs = runs(functools.partial(storm_query, path, **objective), LIMIT)
    seconds, storm_value = min(storm_runs, default=(LIMIT, np.nan))
    cells = [Path(path).stem, "{:,} × {}".format(*mdp.rewards.shape)]
    cells += [f"{value:.7g}", f"{storm_value:.7g}", f"{own:.3g} s"]
    return [*cells, f"{'over ' if np.isnan(storm_value) else ''}{seconds:.3g} s"], seconds / own


def rows(group, argument):
    if group == "queries":
        return [compare_query(argument)]
    return (compare(*case) for case in (maps(argument) if group == "maps" else GROUPS[group]()))


def main():
    for contender in PEERS["QuantEcon"].values():  # compiling is no part of the time
        contender(FAMILIES["garnet"](20), 0.9)()
    groups = {}
    for argument in sys.argv[1:] or ["families"]:
        is_query = argument.partition(":")[0].endswith(".umb")
        group = argument if argument in GROUPS else "queries" if is_query else "maps"
        groups.setdefault(group, []).append(argument)
    for group, arguments in groups.items():
        columns, ratios = QUERY_COLUMNS if group == "queries" else COLUMNS, []
        print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
        for argument in arguments:
            for cells, ratio in rows(group, argument):
                print(f"| {' | '.join(cells)} | {ratio:.2f}× |", flush=True)
                ratios.append(ratio)
        print(f"\nGeometric mean, {group}: {np.exp(np.log(ratios).mean()):.2f}×\n")


if __name__ == "__main__":
    os.environ["PEAS_ALWAYS_COMPILE"] = "1"
    main()
