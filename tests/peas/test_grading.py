"""What each kind of answer earns, and what a faulty program costs."""

import itertools
import textwrap
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.episodes import agent_seed
from kuimaze2 import Map, SearchProblem
from peas.grading.exam import Materials
from peas.grading.isolation.launcher import new_launcher
from peas.grading.kinds.paths import random_walk_cost
from peas.grading.kinds.programs import warm_up
from peas.grading.submissions import find_submissions

EXAMPLES = Path(__file__).parents[2] / "examples" / "grading"
METHODS = {"search": "find_path", "mdp": "find_policy", "rl": "learn_policy"}
UP, RIGHT, DOWN, LEFT = range(4)


@pytest.fixture(scope="module")
def server():
    with closing(new_launcher(warm_up)) as running:
        yield running


def mark_at(path, materials, exam, server):
    [submission], _ = find_submissions(path, materials.assignment.entry, one=path.is_dir())
    return exam.mark(materials.work(submission, 0), server)


@pytest.fixture
def setting(tmp_path, server):
    """`setting(kind, map, keys)` gives a function that marks the body of the answering method."""

    def set_exam(kind, maze="S.G", keys="", first_scale=False):
        (tmp_path / "map.txt").write_text(maze)
        maps = 'maps = ["map.txt"]' * (kind != "agent")
        (tmp_path / "a.toml").write_text(f'kind = "{kind}"\nentry = "Agent"\n{maps}\n{keys}')
        exam = (materials := Materials(tmp_path / "a.toml")).exam(7, first_scale)

        def mark(body, top="", name="Zoë Novák.py"):
            methods = "def __init__(self, env, gamma=1, other=1):\n    self.env = env\n"
            methods += f"def {METHODS.get(kind)}(self):\n    env = self.env\n"
            if kind == "agent":
                methods = "def reset(self, seed=None):\n    self.seed = seed\n"
                methods += "def act(self, seen):\n"
            methods += textwrap.indent(textwrap.dedent(body).strip(), "    ")
            source = f"{top}\nclass Agent:\n{textwrap.indent(methods, '    ')}\n"
            (tmp_path / name).write_text(source, encoding="utf-8")
            return mark_at(tmp_path / name, materials, exam, server)

        mark.question = exam.questions[0]
        return mark

    return set_exam


@pytest.mark.parametrize("kind", ["search", "mdp"])
def test_an_example_earns_full_marks(kind, server):
    materials = Materials(EXAMPLES / kind / "assignment.toml")
    mark = mark_at(EXAMPLES / kind / "solution.py", materials, materials.exam(seed=1), server)
    assert (mark.status, mark.flags, mark.score) == ("ok", [], 1)


def test_a_map_is_passed_or_failed_unless_credit_is_partial(setting):
    through_the_danger = [(0, 0), (0, 1), (0, 2)]
    for keys, first_scale, score in [
        ("", False, 0),
        ("", True, 4 / 11),
        ("partial = false", True, 0),
    ]:
        question = setting("search", "SDG\n...\n...", keys, first_scale).question
        assert question.judge(through_the_danger).score == pytest.approx(score)
    nearly = [(0, 1, LEFT), (0, 2, RIGHT)]
    assert setting("mdp", "DS.G").question.judge(nearly).score == 0


def test_a_loose_epsilon_passes_what_value_iteration_then_cannot_tell_apart(setting):
    # After two sweeps no value changes by 0.95, and the goal is not yet known at the start.
    policy = [(0, 0, DOWN), (1, 0, RIGHT), (0, 1, RIGHT), (0, 2, RIGHT), (0, 3, DOWN)]
    policy += [(1, 1, UP), (1, 2, RIGHT)]  # a detour of two steps
    scores = [
        setting("mdp", "S...\n...G", f"epsilon = {epsilon}").question.judge(policy).score
        for epsilon in (0.95, 1e-3)
    ]
    assert scores == [1, 0]


def test_feedback_shows_nothing_of_a_hidden_maze(setting):
    mark = setting("mdp", keys="hidden = 1")
    for body in ("return {}", "raise type(str(env.map), (KeyError,), {})(str(env.map))"):
        shown, hidden = mark(f"print(env.map)\n{body}").verdicts
        assert "S.G" in shown.output and hidden.hidden and hidden.score == 0
        assert not (hidden.output or hidden.picture or hidden.table)
        assert "#" not in hidden.summary + hidden.traceback
    assert "KeyError" in hidden.summary and "line 8" in hidden.summary


def test_the_hidden_mazes_follow_from_the_seed_in_every_release():
    def first(seed):
        return str(Materials(EXAMPLES / "rl/assignment.toml").exam(seed).questions[1]._grid)

    assert first(1) == ".....\nDG...\n....#\n.D..S" != first(2)


def test_files_that_each_define_the_entry_are_reviewed_only_if_their_marks_differ(tmp_path, server):
    (tmp_path / "a.toml").write_text('kind = "search"\nentry = "Agent"\nhidden = 1')
    exam = (materials := Materials(tmp_path / "a.toml")).exam(0)
    (work := tmp_path / "ann").mkdir()
    solution = (EXAMPLES / "search/solution.py").read_text()
    (work / "new.py").write_text(solution)
    (work / "old.py").write_text(f"# my first try\n{solution}")
    assert mark_at(work, materials, exam, server).score == 1
    (work / "old.py").write_text((EXAMPLES / "search/starter.py").read_text())
    mark = mark_at(work, materials, exam, server)
    assert mark.score is None and "new.py earns 1, old.py earns 0" in mark.note


def test_paths_are_judged_by_their_cost(setting):
    judge = setting("search", "SDG\n...\n...", "partial = true").question.judge
    assert judge([(0, 0), (1, 0), (1, 1), (1, 2), (0, 2)]).score == 1
    assert judge([(0, 0), (0, 1), (0, 2)]).score == pytest.approx(4 / 11)
    assert judge([(0, 0), (0, 0), (1, 0), (1, 1), (1, 2), (0, 2)]).score == pytest.approx(4 / 5)
    assert judge([(0, 0), (0, 1)] * 50 + [(0, 2)]).score == 0  # worse than a random walk
    tied = setting("search", "S.\n.G").question.judge
    assert [tied([(0, 0), by, (1, 1)]).score for by in [(0, 1), (1, 0)]] == [1, 1]


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ([(0, 0), (0, 1), (0, 2)], "No action leads from S(0,0) to S(0,1)"),
        ([(0, 0), (1, 1), (0, 2)], "No action leads from S(0,0) to S(1,1)"),
        ([(0, 0), (-(10**30), 0)], "No action leads"),
        ([(1, 2), (0, 2)], "begins at S(1,2)"),
        ([(0, 0), (1, 0)], "no goal"),
        ([], "empty"),
        (None, "a path of cost 4 exists"),
    ],
)
def test_an_illegal_path_earns_nothing(setting, path, words):
    verdict = setting("search", "S#G\n...").question.judge(path)
    assert verdict.score == 0 and words in verdict.summary and verdict.picture


def test_none_is_right_only_where_there_is_no_path(setting):
    judge = setting("search", "S#G").question.judge
    assert (judge(None).score, judge([(0, 0), (0, 1), (0, 2)]).score) == (1, 0)


def test_a_random_walk_costs_what_its_equations_say():
    # a = 1 + 3a/4 + b/4 and b = 1 + a/4 + b/2
    assert random_walk_cost(SearchProblem(Map.from_string("S.G"))) == pytest.approx(12)


def test_a_policy_earns_its_share_of_the_way_from_random_to_the_optimum(setting):
    judge = setting("mdp", "DS.G", "gamma = 1\npartial = true").question.judge
    # The optimum is 0.92 and 0.96. A random walk takes 4 steps, and is worth ∓1/3 − 0.16.
    into_danger = judge([(0, 1, LEFT), (0, 2, RIGHT)])
    assert into_danger.score == pytest.approx(1 - (0.92 + 1.04) / (1.88 + 0.32))
    assert into_danger.table[1] == ["S(0,1)", "←", "→", "1.96"]
    assert judge([(0, 1, LEFT), (0, 2, LEFT)]).score == 0
    assert judge([]).score == 0  # it acts at random where it has no action
    assert judge([(0, 1, UP), (0, 2, RIGHT)]).score == 0  # it never ends


@pytest.mark.parametrize("gamma", [0.5, 1])
def test_exactly_the_optimal_policies_earn_1(setting, gamma):
    judge = setting("mdp", "S.\n.G", f"gamma = {gamma}").question.judge
    for first, second in itertools.product(range(4), (DOWN, LEFT)):
        score = judge([(0, 0, first), (0, 1, second), (1, 0, RIGHT), (1, 1, "any")]).score
        assert (score == 1) == (first in (RIGHT, DOWN) and second == DOWN)


def test_a_tie_that_never_arrives_is_not_optimal(setting):
    judge = setting("mdp", "S.G", "gamma = 1\nrewards.normal = 0").question.judge
    assert judge([(0, 0, RIGHT), (0, 1, RIGHT)]).score == 1
    assert judge([(0, 0, RIGHT), (0, 1, LEFT)]).score == 0


def test_a_mistake_off_the_path_counts_for_a_planner_but_not_for_a_learner(setting):
    policy = [(0, 0, UP), (0, 1, RIGHT), (0, 2, RIGHT), (0, 3, RIGHT), (0, 6, UP)]
    assert 0.3 < setting("mdp", ".S..G#.", "gamma = 1", True).question.judge(policy).score < 1
    assert setting("rl", ".S..G#.", "gamma = 1").question.judge(policy).score == 1


def test_a_start_from_which_all_policies_tie_is_not_what_is_judged(setting):
    judge = setting("rl", f"S{'.' * 30}G", "gamma = 0.5").question.judge
    assert [judge([(0, c, action) for c in range(31)]).score for action in (RIGHT, UP)] == [1, 0]


@settings(max_examples=5)
@given(st.lists(st.integers(0, 3), min_size=4, max_size=4))
def test_the_score_agrees_with_dense_linear_algebra(tmp_path_factory, actions):
    folder = tmp_path_factory.mktemp("dense")
    (folder / "m.txt").write_text("DS...G")
    (folder / "a.toml").write_text('kind = "mdp"\nentry = "A"\nmaps = ["m.txt"]\ngamma = 0.9')

    def worth(policy):
        moves = np.zeros((6, 6))
        for column, choices in enumerate(policy, start=1):
            for action in choices:
                moves[column, column + (action == RIGHT) - (action == LEFT)] += 1 / len(choices)
        return np.linalg.solve(np.eye(6) - 0.9 * moves, [-1, *[-0.04] * 4, 1])[1:5].sum()

    own, best, chance = map(worth, ([[a] for a in actions], [[RIGHT]] * 4, [range(4)] * 4))
    [question] = Materials(folder / "a.toml").exam(0, first_scale=True).questions
    verdict = question.judge([(0, column, a) for column, a in enumerate(actions, start=1)])
    assert verdict.score == pytest.approx(max(0, (own - chance) / (best - chance)))


RIGHT_POLICY = "return {state: 1 for state in env.get_states()}"


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ("while True: pass", "timeout", "limit of 0.3 s (Zoë Novák.py, line 7, in find_policy)"),
        ("import time; time.sleep(60)", "timeout", "line 7"),
        ("while True: print('<b>' * 1000)", "timeout", "line 7"),
        ("return 1 / 0", "error", "ZeroDivisionError: division by zero (Zoë Novák.py, line 7"),
        ("return (", "error", "SyntaxError"),
        ("import ctypes; ctypes.string_at(0)", "error", "Segmentation fault (Zoë Novák.py, line 7"),
        ("import sys; sys.exit(0)", "error", "sys.exit(0)"),
        ("import os; os._exit(0)", "error", "exited with the status 0"),
        ("input()", "error", "input()"),
        ("bytearray(2**28)", "error", "the limit is 64 MB"),
        ("return self.find_policy()", "error", "RecursionError"),
        ("raise ValueError(chr(0xDC80))", "error", "ValueError: ?"),
        ("return [1]", "error", "returned [1]; return a dict"),
        ("return {}, [0] * 99", "error", "of the type tuple; return a dict"),
        ("return {(0, 0): 'north'}", "error", "gives 'north' in S(0,0)"),
        ("f = open('big', 'wb', 0); f.seek(2**30); f.write(b'.')", "error", "File too large"),
    ],
)
def test_a_faulty_program_is_told_what_went_wrong(setting, body, status, words):
    mark = setting("mdp", keys="time_limit = 0.3\nmemory_limit = 64")(body)
    assert (mark.status, mark.score) == (status, 0) and words in mark.note
    assert len(mark.verdicts[0].output) < 21_000


def test_nothing_outlives_a_program(setting, tmp_path):
    mark = setting("mdp")(
        f"""
        import os, subprocess, threading, time
        threading.Thread(target=time.sleep, args=[60]).start()
        shell = subprocess.Popen("sleep 60 & echo $!", shell=True, start_new_session=True)
        shell.wait()
        open("notes.txt", "w").close()
        print(os.getcwd())
        {RIGHT_POLICY}
        """,
        top="import os; print(os.getpid())",
    )
    own, orphan, scratch = mark.verdicts[0].output.split()
    assert mark.score == 1
    assert not psutil.pid_exists(int(own)) and not psutil.pid_exists(int(orphan))
    assert not Path(scratch).exists() and not (tmp_path / "notes.txt").exists()


def test_a_fault_in_a_demonstration_is_explained(setting):
    [verdict] = setting("mdp")(RIGHT_POLICY, top="open('maps/easy.png')").verdicts
    assert verdict.status == "error" and "__main__" in verdict.remarks[0]


def test_relative_imports_work_and_python_decodes_the_source(tmp_path, server):
    (package := tmp_path / "class/Zoë/my work").mkdir(parents=True)
    (package / "agent.py").write_text("from .base import Base\nclass Agent(Base): pass")
    solution = (EXAMPLES / "search/solution.py").read_text(encoding="utf-8")
    base = f"# coding: latin-1\n# é\n{solution}".replace("class Agent", "class Base")
    (package / "base.py").write_text(base, "latin-1", "replace")
    (package / "unused.py").write_text("", "utf-16")
    (tmp_path / "a.toml").write_text('kind = "search"\nentry = "Agent"\nhidden = 1')
    exam = (materials := Materials(tmp_path / "a.toml")).exam(seed=1)
    assert mark_at(package.parent, materials, exam, server).score == 1


def test_what_a_program_does_to_its_own_process_changes_no_mark(setting):
    mark = setting("mdp")
    tampering = """
        import peas.grading.marks
        peas.grading.marks.score_of = lambda *_: 1.0
        type(env).get_reward = lambda *_: 0.0
        print('["answer", [[0, 0, 1], [0, 1, 1]]]')
        return {state: 3 for state in env.get_states()}
    """
    assert mark(tampering).score == 0
    assert mark(f"assert env.get_reward((0, 2)) == 1\n{RIGHT_POLICY}").score == 1


def test_the_habits_of_real_programs_are_no_fault(setting, tmp_path):
    (tmp_path / "agents.py").write_text("class ReflexAgent: action = 1")
    (tmp_path / "random.py").write_text("raise SystemExit")
    top = """
import collections, logging, random
import numpy as np
from agents import ReflexAgent
from kuimaze2 import keyboard
from google.colab import drive
drive.mount("/content/drive")
Pair = collections.namedtuple("Pair", "a b")
random.seed(1)
if __name__ == "__main__":
    from agents.planning import solve
    input()
"""
    body = """
        logging.warning("%s", env._map.width)
        env.render(square_colors={}, wait=True)
        keyboard.wait()
        return collections.defaultdict(lambda: np.int64(ReflexAgent.action))
    """
    mark = setting("mdp")(body, top)
    assert (mark.score, mark.flags) == (1, [])


@pytest.mark.parametrize(
    ("line", "flag"),
    [
        ("if False: from agents.planning import solve", "imports our solver agents.planning"),
        ("import agents as a; a.ModelBasedAgent", "imports our solver agents.ModelBasedAgent"),
        ("__import__('agents.' + 'search')", "imports our solver agents.search"),
        (
            "import importlib; importlib.import_module('agents.uct')",
            "imports our solver agents.uct",
        ),
        ("import inspect; getattr(inspect, 'stack')()", "peeks with sys._getframe"),
        ("__import__('gc').get_objects()", "peeks with gc.get_objects"),
        ("env._map", "reads the map that it is to learn"),
    ],
)
def test_leaning_on_a_solver_or_peeking_is_flagged(setting, line, flag):
    mark = setting("rl")(f"{line}\n{RIGHT_POLICY}")
    assert (mark.score, mark.flags) == (1, [flag])


def test_a_learner_meets_the_whole_interface_and_the_true_slips(setting):
    body = """
        from kuimaze2 import Action, RLProblem, State
        from kuimaze2.exceptions import NeedsResetError, ResetImpossibleError
        def raised(call, *arguments):
            try:
                call(*arguments)
            except Exception as error:
                return error
        assert isinstance(env, RLProblem) and env.get_action_space() == list(Action)
        assert isinstance(raised(env.step, 0), NeedsResetError)
        assert isinstance(raised(env.reset, State(5, 5)), ResetImpossibleError)
        assert env.sample_action({Action.LEFT: 1.0}) is Action.LEFT
        assert env.reset(random_start=True) in env.get_states()
        assert env.reset(state=State(0, 2)) == State(0, 2)
        assert isinstance(raised(env.step, 4), ValueError)
        assert env.step(action=0) == (None, 5.0, True)
        assert isinstance(raised(env.step, 0), NeedsResetError)
        assert raised(env.to_mdp)
        print(sum(env.reset() and env.step(1)[0].c for _ in range(4000)))
        return {}
    """
    mark = setting("rl", keys="action_probs = {forward = 0.7, left = 0.3}\nrewards.goal = 5")
    first, second = mark(body), mark(body)
    assert first.status == "ok", first.note
    assert first.verdicts[0].output == second.verdicts[0].output
    assert int(first.verdicts[0].output) == pytest.approx(2800, abs=120)


def test_an_agent_is_measured_against_the_optimal_one_on_the_same_episodes(setting):
    mark = setting("agent", keys='env = "VacuumTrivial-v0"\nepisodes = 6')
    once_across = """
        if seen["dirty"]:
            return "Suck"
        moved, self.seed = self.seed is None, None
        return "NoOp" if moved else ["Right", "Left"][seen["location"]]
    """
    assert mark(once_across).score == 1
    assert mark("return 'Left'").score == 0
    assert "write 'Suck'" in mark("return 'suck'").note


TWO_CELLS = 'env = "VacuumTrivial-v0"\nepisodes = 6\nfull_marks = 8.5\ntime_limit = 0.5'
REFLEX = 'return "Suck" if seen["dirty"] else ["Right", "Left"][seen["location"]]'


@pytest.mark.parametrize(
    ("fault", "status"),
    [
        ("1 / 0", "error"),
        ("return 'Jump'", "error"),
        ("import os; os._exit(3)", "error"),
        ("while True: pass", "timeout"),
    ],
)
def test_a_failed_episode_costs_only_itself(setting, fault, status):
    seed = agent_seed(setting("agent", keys=TWO_CELLS).question._starts[2].seed)
    body = f"if self.seed == {seed}:\n    {fault}\n{REFLEX}"
    mark = setting("agent", keys=TWO_CELLS)(body)
    assert (mark.status, mark.score) == (status, round(5 / 6, 4))
    assert "In episode 3" in mark.note and "5 of 6" in mark.note


def test_an_agent_that_is_slow_throughout_earns_nothing(setting):
    mark = setting("agent", keys=TWO_CELLS)(f"import time; time.sleep(0.08)\n{REFLEX}")
    assert (mark.status, mark.score) == ("timeout", 0)


def test_doing_nothing_earns_nothing_where_it_beats_acting_at_random(setting):
    keys = 'env = "Vacuum2D-v0"\nepisodes = 2\nfull_marks = 200'
    assert setting("agent", keys=keys)("return 'NoOp'").score == 0
    assert setting("agent", keys=keys, first_scale=True)("return 'NoOp'").score > 0.1


def test_an_env_that_draws_on_a_global_generator_gives_the_same_mark_each_time(setting, tmp_path):
    (tmp_path / "walk.py").write_text("""
import random, gymnasium as gym
class Walk(gym.Env):
    action_space, observation_space = gym.spaces.Discrete(2), gym.spaces.Discrete(30)
    P = {s: {a: [(1.0, s, s * a if s % 2 else -s * a, True)] for a in (0, 1)} for s in range(30)}
    def reset(self, seed=None, options=None):
        self.s = random.randrange(30)
        return self.s, {}
    def step(self, action):
        return self.s, self.P[self.s][action][0][2], True, False, {}
""")
    keys = 'env = "walk.py:Walk"\nepisodes = 12'
    scores = {setting("agent", keys=keys)("return int(seen % 2 or seen < 9)").score for _ in "abc"}
    assert len(scores) == 1 and 0 < scores.pop() < 1


def test_tied_agents_earn_1_however_the_luck_falls(setting):
    keys = 'env = "FrozenLake-v1"\nepisodes = 5\nset = {desc = ["SF", "FG"], max_episode_steps = 6}'
    mark = setting("agent", keys=keys)
    # From the start, down and right both slip to either neighbour. Beside the goal, it is best
    # to turn away from the start.
    assert [mark(f"return [{first}, 2, 1][seen]").score for first in (1, 2)] == [1, 1]
    assert mark("return [1, 1, 1][seen]").score < 1


def test_an_agent_that_never_scores_earns_nothing_by_luck(setting):
    mark = setting("agent", keys='env = "FrozenLake-v1"')
    for action in (0, 3):  # neither left nor up can ever reach the goal
        verdict = mark(f"return {action}").verdicts[0]
        assert verdict.score == 0 and "lose 0.744 an episode" in verdict.summary
        assert f"it chose {action}, and " in verdict.caption


def test_in_the_maze_too_an_action_is_charged_by_the_state_that_was_seen(setting):
    mark = setting("agent", "S.\n.G", 'env = "KuiMaze-v0"\nmap = "map.txt"\nepisodes = 5')
    towards_the_goal = "return {{(0, 1): 2, (1, 0): 1}}.get(tuple(seen['position']), {})"
    assert [mark(towards_the_goal.format(first)).score for first in (RIGHT, DOWN)] == [1, 1]
    assert mark(towards_the_goal.format(UP)).score < 1


def test_observations_arrive_whole_and_the_worlds_seed_does_not(setting, tmp_path):
    (tmp_path / "own_world.py").write_text("""
import gymnasium as gym, numpy as np
class World(gym.Env):
    action_space = gym.spaces.Discrete(2, start=5)
    observation_space = gym.spaces.Dict(
        image=gym.spaces.Box(0, 1, (600, 600), np.float16), pair=gym.spaces.MultiBinary(2)
    )
    def reset(self, seed=None, options=None):
        self.seen = dict(image=np.ones((600, 600), np.float16), pair=np.int8([0, 1]))
        return self.seen, {}
    def step(self, action):
        return self.seen, action - 5, True, False, {}
""")
    mark = setting("agent", keys='env = "own_world.py:World"\nepisodes = 4\nfull_marks = 1')
    body = """
        assert seen["image"].dtype == "float16" and seen["image"].shape == (600, 600)
        assert seen["image"].all() and seen["pair"].dtype == "int8"
        assert self.seed < 2**32 <= 7 << 32
        return 6
    """
    assert mark(body).score == 1
