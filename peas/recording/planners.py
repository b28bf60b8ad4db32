"""A planner's values and policy by iteration, recorded or shown in a window."""

from contextlib import suppress

import numpy as np

from agents.planning import Solution, action_values, greedy_policy
from agents.planning.answers import Planner, checked_values
from agents.planning.solver import discount_of
from gridcore import TabularMDP
from gridcore.drawing import ColourScale, Pauses, Playback, open_screen
from gridcore.errors import InputError
from gridcore.jit import Array
from peas.planning.iterations import Callback, solve_stepwise
from peas.planning.planners import planner_name
from peas.planning.problems import PlanningProblem, problem_of
from peas.planning.solutions import bound_as_text
from peas.recording.film import Recording
from peas.recording.pictures import solution_frame, value_frame, without_ties
from peas.recording.snapshots import Snapshot, Snapshots
from peas.worlds.floor_plan import NO_ACTION, MazeMap


def record_solve(
    problem: object = None,
    gamma: float | None = None,
    method: str | Planner = "value-iteration",
    iterations: int | None = None,
    tol: float = 1e-6,
) -> Recording:
    """Record the values after each iteration of a planner, with action values and best actions.

    In value iteration these are the action values whose maximum gave the values. For any other
    planner they look one step ahead. A state in which all actions tie gets no arrow.

    Args:
        problem: an env, a model, a course problem, or a name that `peas solve` takes. By default
            it is the textbook's 4×3 maze.
        gamma: the discount factor. By default it is the model's own, or else 1.
        method: a planner's name, or your own function, which must call its `callback` to show its
            iterations.
        iterations: how many iterations to stop after. By default the planner runs to the end.
        tol: the error bound at which to stop.

    Returns:
        The recording, which can be saved or shown in a notebook.

    Raises:
        InputError: an argument is not valid, or your planner needs `max_iterations` to stop early.
        NoExactAnswer: the problem has no model, or its total reward has no limit.
    """
    given = problem_of(problem)
    gamma = discount_of(given.mdp, gamma)
    name = planner_name(method)
    solution, snapshots = traced_solve(
        given.mdp, gamma, name if isinstance(method, str) else method, tol, iterations
    )
    return solve_recording(given, gamma, name, solution, snapshots)


def traced_solve(
    mdp: TabularMDP,
    gamma: float,
    method: str | Planner,
    tol: float,
    iterations: int | None,
    callback: Callback | None = None,
) -> tuple[Solution, list[Snapshot]]:
    """As `solve_stepwise`, with snapshots of the values. The last is of the solution."""
    snapshots, iterates = Snapshots(), _Iterates(mdp, method)

    def note(iteration: int, values: Array) -> None:
        iterates.add(values)
        snapshots.offer(lambda: iterates.snapshot(f"iteration {iteration}"))
        if callback is not None and iteration:
            callback(iteration, values)

    if method == "value-iteration":
        snapshots.offer(lambda: iterates.snapshot("iteration 0"))
    solution = solve_stepwise(mdp, gamma, method, tol, iterations, note)
    caption = f"iteration {solution.iterations}" if solution.iterations else "result"
    caption += " · converged" if solution.converged else " · not converged"
    if np.isfinite(solution.error_bound):
        caption += f" · error at most {bound_as_text(solution.error_bound)}"
    before = None if solution.converged else iterates.before
    return solution, snapshots.ending_with(Snapshot(caption, solution.values, before))


class _Iterates:
    """A planner's latest values and, in value iteration, those before them."""

    def __init__(self, mdp: TabularMDP, method: str | Planner) -> None:
        self._mdp, self._latest = mdp, np.zeros(mdp.n_states)
        self.before = np.empty(0) if method == "value-iteration" else None  # none precede V_0

    def add(self, values: Array) -> None:
        self.before = None if self.before is None else self._latest
        self._latest = checked_values(values, self._mdp)

    def snapshot(self, caption: str) -> Snapshot:
        return Snapshot(caption, self._latest, self.before)


def _choices(mdp: TabularMDP, gamma: float, snapshot: Snapshot) -> tuple[Array, Array]:
    """The policy and the action values to draw beside a snapshot's values."""
    if snapshot.before is not None and len(snapshot.before) == 0:
        return np.full(mdp.n_states, NO_ACTION), np.zeros(mdp.rewards.shape)
    basis = snapshot.data if snapshot.before is None else snapshot.before
    q = action_values(mdp, basis, gamma)
    return without_ties(greedy_policy(mdp, basis, gamma), q), q


def solve_recording(
    problem: PlanningProblem,
    gamma: float,
    method: str,
    solution: Solution,
    snapshots: list[Snapshot],
) -> Recording:
    """Draw what `traced_solve` gave. The colours have one scale in all the frames."""
    mdp, plan = problem.mdp, problem.floor_plan()
    if plan is not None and plan.table_shape != mdp.rewards.shape:
        plan = None  # a subclass of the maze has states or actions of its own
    scale = ColourScale(*(snapshot.data for snapshot in snapshots))

    def draw(snapshot: Snapshot) -> Array:
        policy, q = _choices(mdp, gamma, snapshot)
        if snapshot is snapshots[-1] and snapshot.before is None:
            policy = solution.policy  # at γ = 1, not every action that ties leads to an end
        return value_frame(plan, snapshot.data, policy, q, scale, snapshot.caption)

    return Recording(f"{method} on {problem.name}, γ = {gamma:g}", snapshots, draw)


class Animation:
    """A planner's callback that shows each iteration. It speeds up as they go by."""

    def __init__(self, plan: MazeMap, mdp: TabularMDP, gamma: float, method: str) -> None:
        self._iterates = _Iterates(mdp, method)
        self.plan, self.mdp, self.gamma, self.screen = plan, mdp, gamma, open_screen("peas solve")
        self._playback, self._next_shown = Playback(self.screen), 1.0
        if not self.screen.takes_keys:
            raise InputError("--watch needs a display; --plot FILE.png does not")

    def __call__(self, iteration: int, values: Array) -> None:
        self._iterates.add(values)
        if self.screen.takes_keys and (iteration >= self._next_shown or self._playback.paused):
            self._next_shown = iteration * 1.02
            caption = f"iteration {iteration} · {self._playback.hint}"
            policy, q = _choices(self.mdp, self.gamma, self._iterates.snapshot(caption))
            self.screen.show(self.plan.draw(caption, values, policy, q))
            self._playback.wait(max(0.03, 0.6 / iteration**0.5))

    def finish(self, solution: Solution) -> None:
        self.screen.show(solution_frame(self.plan, self.mdp, solution, self.gamma, " · q closes"))
        with suppress(SystemExit):  # q: the results are still to be printed
            Pauses(self.screen).pause()
        self.screen.close()
