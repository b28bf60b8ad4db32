"""A solved maze as a picture, and its solving as an animation."""

from contextlib import suppress
from pathlib import Path

from PIL import Image

from agents.planning import Solution, action_values
from gridcore.drawing import Pauses, Playback, open_screen
from gridcore.errors import InputError
from gridcore.jit import Array
from peas.common.files import replacing
from peas.planning.problems import PlanningProblem, problem_of
from peas.planning.solutions import bound_as_text, value_as_text
from peas.worlds.floor_plan import MazeMap

LARGEST_WITH_ARROWS = 70  # the side of a map; on a larger one, only the route is drawn


def draw(problem: object, solution: Solution, gamma: float, hint: str = "") -> Array:
    """The picture of a solved maze, which is given as `problem_of` takes it."""
    given = problem_of(problem)
    plan = map_to_draw(given)
    caption = f"γ = {gamma:g} · error at most {bound_as_text(solution.error_bound)}"
    if plan.start is not None:
        caption = f"start value {value_as_text(solution.values[plan.start], 4)} · {caption}"
    if solution.covered is not None:
        caption += " · blank cells are not solved"
        return plan.draw(caption + hint, solution.values, solution.policy)
    return _draw(given, solution.values, solution.policy, gamma, caption + hint)


def map_to_draw(problem: PlanningProblem) -> MazeMap:
    """Raises `InputError` unless the model's states and actions are those of a maze."""
    if (plan := problem.model_map()) is None:
        raise InputError("--plot and --watch are for a maze's own states and actions")
    return plan


def _draw(
    problem: PlanningProblem, values: Array, policy: Array | None, gamma: float, caption: str
) -> Array:
    plan = map_to_draw(problem)
    if max(plan.grid.shape) > LARGEST_WITH_ARROWS:
        route = None if policy is None else plan.route(policy)
        return plan.draw(caption, values, policy, path=route)
    q = action_values(problem.mdp, values, gamma)
    return plan.draw(caption, values, q.argmax(axis=1) if policy is None else policy, q)


def save_frame(path: Path, frame: Array) -> None:
    with replacing(path) as file:
        Image.fromarray(frame).save(file, "PNG", optimize=True)


class Animation:
    """A planner's callback that shows each iteration. It speeds up as they go by."""

    def __init__(self, problem: PlanningProblem, gamma: float) -> None:
        self.problem, self.gamma, self.screen = problem, gamma, open_screen("peas solve")
        self._playback, self._next_shown = Playback(self.screen), 1.0
        if not self.screen.takes_keys:
            raise InputError("--watch needs a display; --plot FILE.png does not")

    def __call__(self, iteration: int, values: Array) -> None:
        if self.screen.takes_keys and (iteration >= self._next_shown or self._playback.paused):
            self._next_shown = iteration * 1.02
            caption = f"iteration {iteration} · {self._playback.hint}"
            self.screen.show(_draw(self.problem, values, None, self.gamma, caption))
            self._playback.wait(max(0.03, 0.6 / iteration**0.5))

    def finish(self, solution: Solution) -> None:
        self.screen.show(draw(self.problem, solution, self.gamma, " · q closes"))
        with suppress(SystemExit):  # q: the results are still to be printed
            Pauses(self.screen).pause()
        self.screen.close()
