import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from studies import AGENTS, SMALL, SWEEP, counts, edit, processes, table, workers, write  # noqa: F401 - fixtures

import peas as package
from agents.planning import solve
from gridcore.errors import InputError
from peas.common.worker import Worker
from peas.sweeps import planners
from peas.sweeps.reading import read_study
from peas.worlds import World


@pytest.fixture(autouse=True)
def study(folder):
    write(mine_py=AGENTS, study_toml=SMALL)
    return Path("study.toml")


def test_a_sweep_scores_as_compare_does_and_sums_up(peas):
    write(study_toml=SMALL + 'test_seed = "each"')
    peas(f"{SWEEP} --jobs 1")
    (alone,) = peas("compare Vacuum2D-v0 --agents random --episodes 4 --seed 2 --json").json
    assert len(table()) == 6 and float(table()[4]["mean"]) == alone["mean"]
    assert float(table()[4]["optimum"]) == float(table()[5]["optimum"]) == alone["optimum"]
    assert float(table()[4]["regret"]) == pytest.approx(alone["regret"])
    means = [float(row["mean"]) for row in table()[::2]]
    assert float(table(name="summary.csv")[0]["mean"]) == pytest.approx(sum(means) / 3)
    assert Path("out/summary.png").stat().st_size > 5000


def test_seeds_share_the_test_worlds_and_vary_only_the_agent(peas):
    write(study_toml=SMALL + "test_seed = 7\nreturns = true")
    random, mapper = peas(f"{SWEEP} --jobs 1 --json").json["summary"]
    alone = peas(
        "compare Vacuum2D-v0 --agents random,model-based --episodes 4 --seed 7 --json"
    ).json
    assert (mapper["mean"], mapper["ci95"]) == (alone[1]["mean"], 0) and random["ci95"] > 0
    assert mapper["worlds_ci95"] == pytest.approx(alone[1]["ci95"])
    assert [float(row["return"]) for row in table(name="episodes.csv")[:4]] == alone[0]["returns"]
    edit("study.toml", "test_seed = 7", "")  # the folder remembers it
    assert counts(peas) == (6, 0)
    write(study_toml=SMALL + "test_seed = 8\nreturns = true")
    assert "another study" in peas(SWEEP, status=2).err


def test_users_text_cannot_become_a_formula_or_markup(peas, study):
    Path("=1+$x^$[b].txt").write_text("..\n")
    study.write_text(SMALL + 'maps = ["=1+$x^$[b].txt"]')
    assert "=1+$x^$[b].txt" in peas(f"{SWEEP} --jobs 1").out
    assert table()[0]["map"] == table(name="summary.csv")[0]["map"] == "'=1+$x^$[b].txt"


def test_arguments_planners_training_and_trained_agents(peas, study):
    peas("train VacuumTrivial-v0 --algo sarsa --out mine --episodes 1")
    study.write_text("""
        episodes = 6
        [[envs]]
        id = "VacuumTrivial-v0"
        agents = ["mine"]
        train = [{algo = "q-learning", steps = 10_000}]
        [[envs]]
        id = "KuiMaze-v0"
        planners = ["pi"]
        set.map = "S.G"
        vary.rewards = [{normal = -1}, {normal = -2}]
    """)
    peas(f"{SWEEP} --jobs 1")
    # A move succeeds with probability 0.8, so two take 2.5 steps.
    assert [float(row["mean"]) for row in table()] == pytest.approx([38 / 3, 38 / 3, -1.5, -4])
    line = "compare VacuumTrivial-v0 --episodes 6 --json --agents"
    assert peas(line, f"out/{table()[1]['run']}").json[0]["regret"] == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SMALL.replace("episodes", "episode"), "'episode'; did you mean 'episodes'"),
        (SMALL.replace('"model-based"', '"model_based"'), "did you mean 'model-based'"),
        (SMALL.replace("model-based", "table-driven"), "does not suit"),
        (SMALL.replace("model-based", "random"), "listed twice"),
        (SMALL.replace("3", '"3"'), "whole number"),
        (SMALL.replace("3", "900_000"), "over the limit"),
        (SMALL.replace('["Vacuum2D-v0"]', '"Vacuum2D-v0"'), "must be a list"),
        (SMALL + "vary.dirt = [0.5, 2.5]", "between 0 and 1"),
        (SMALL + "vary.dirty = [0.5]", "did you mean 'dirt'"),
        (SMALL + 'planners = ["auto"]', "has a model"),
        (SMALL + "vary.dirt = [0.5, 1]", "vary.dirt mixes probabilities with 1"),
        (SMALL + "vary.dirt = 0.5", "vary.dirt must be a list"),
        (SMALL + "vary.dirt = [0.5]\nset.dirt = 0.2", "both set and varied"),
        (SMALL + "time_limit = 0", "time_limit should be greater than 0"),
        (SMALL + "format = 2\nnew = 1", "later release"),
        (SMALL + "train = [{steps = 5}]", "needs an algo"),
        (SMALL + "set.dirt = 2024-01-01", "set"),
        (SMALL.replace("random", "absent.py:Agent"), "no such file"),
        ('[[envs]]\nid = "Vacuum2D-v0"\nagent = ["random"]', "did you mean 'agents'"),
        ('[[envs]]\nagents = ["random"]', "envs.id is missing"),
        ('envs = ["Pendulum-v1"]\nagents = ["random"]', "Discrete"),
        ('[[envs]]\nid = "CartPole-v1"\nplanners = ["auto"]', "need a model"),
        (SMALL + "gamma = 0.9", "planners"),
        (SMALL + 'train = [{algo = "ppo", step = 5}]', "did you mean 'steps'"),
        (SMALL + "seeds = 4", "line 5|end of document"),
        ("", "no envs"),
    ],
)
def test_a_fault_in_a_study_is_named(study, text, message):
    study.write_text(text)
    with pytest.raises(ValueError, match=f"study.toml.*({message})"):
        read_study(study, Worker())


def test_a_study_is_checked_whole_before_any_work(peas, study):
    study.write_text(SMALL.replace("model-based", "table-driven"))
    assert "does not suit" in peas(SWEEP, status=2).err and not Path("out").exists()


@pytest.mark.parametrize(("line", "worlds"), [("vary.dirt = [1, 2]", 2), ("set.dirt = 1", 1)])
def test_counts_of_dirt_are_valid(study, line, worlds):
    study.write_text(SMALL + line)
    assert len(read_study(study, Worker())) == 6 * worlds


def test_any_gymnasium_id_has_its_optimum_or_the_reason(peas, study):
    study.write_text("""
        episodes = 3
        agents = ["random"]
        planners = ["auto"]
        envs = ["CliffWalking-v1", "CartPole-v1"]
    """)
    assert "CartPole-v1 has no optimum" in peas(f"{SWEEP} --jobs 1").out
    cliff, planned, pole = table()
    # The shortest way round the cliff is one step up, eleven along and one down.
    assert float(cliff["optimum"]) == float(planned["optimum"]) == float(planned["mean"]) == -13
    assert pole["optimum"] == "" and "no model" in pole["optimum_note"]


OWN = """
import gymnasium as gym

class Lever(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

    def __init__(self, prize=1):
        self.prize = prize

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, float(self.prize * action), True, False, {}

def pull(observation):
    return 1

def wage(room):
    return 2.0
"""


@pytest.mark.usefixtures("processes")
def test_the_users_world_agent_and_measure_are_found_from_the_studys_folder(peas):
    write(
        lab__own_py=OWN,
        lab__study_toml="""
        episodes = 2
        [[envs]]
        id = "own.py:Lever"
        agents = ["own.py:pull"]
        vary.prize = [3, 5]
        [[envs]]
        id = "Vacuum2D-v0"
        agents = ["noop"]
        set = { performance = "own.py:wage", max_steps = 7 }
    """,
    )
    line = "sweep lab/study.toml --out out"
    assert counts(peas, line) == (0, 3) and "own" not in sys.modules
    assert [float(row["mean"]) for row in table()] == [3, 5, 2 * 7]
    edit("lab/own.py", "2.0", "20.0")
    assert "own.py has changed" in peas(line, status=2).err


def test_a_script_without_a_guard_can_sweep_and_loads_little_at_first(peas):
    write(
        own_py=OWN,
        script_py="""
import sys, gymnasium, peas
assert not {"dask", "pydantic", "matplotlib"} & sys.modules.keys()
gymnasium.register("Lever-v0", "own:Lever", kwargs={"prize": 4})
from own import pull
done = peas.sweep({"envs": ["Lever-v0"], "agents": [pull], "seeds": (3, 4)}, "out", jobs=2)
print(done["ran"], done["summary"][0]["mean"])
""",
    )
    assert subprocess.check_output([sys.executable, "script.py"], text=True) == "2 4.0\n"


def test_a_study_holds_no_objects():
    with pytest.raises(InputError, match=r"file\.py:name"):
        package.sweep({"envs": ["Taxi-v4"], "agents": [lambda observation: 0]}, "out")


@pytest.mark.usefixtures("processes")
def test_a_file_that_sweeps_when_imported_does_not_sweep_without_end():
    write(again_py="import peas\npeas.sweep('study.toml', 'inner')\ndef act(seen): return 0")
    edit("study.toml", '"random", "model-based"', '"again.py:act"')
    with pytest.warns(RuntimeWarning, match="starts a sweep when it is imported"):
        assert package.sweep("study.toml", "out", jobs=1)["failed"] == 3


LEARNER = """
import dataclasses, numpy as np

class Bandit:
    @dataclasses.dataclass
    class Settings:
        steps: int = 3

    def __init__(self, task, settings, seed):
        self.env, self.steps, self.paid = task.make(), 0, np.zeros(2)

    def learn(self):
        for action in (0, 1):
            self.env.reset()
            self.paid[action] = self.env.step(action)[1]
        self.steps += 2
        return self.paid.tolist()

    def state(self):
        return {"paid": self.paid}

    def restore(self, state, steps):
        self.paid = state["paid"]

    @staticmethod
    def agent(env, settings, state):
        return lambda observation: int(state["paid"].argmax())
"""


def test_the_users_learner_trains_and_its_run_plays_only_if_the_study_names_its_code(peas):
    top = 'envs = ["own.py:Lever"]\nset.prize = 7\nepisodes = 2\n'
    write(lab__own_py=OWN, lab__bandit_py=LEARNER, lab__a_toml=top + 'train = ["bandit.py:Bandit"]')
    peas("sweep lab/a.toml --out out --jobs 1")
    (row,) = table()
    assert (row["mean"], row["training_steps"]) == ("7.0", "4")
    write(lab__b_toml=f'{top}agents = ["../out/{row["run"]}"]')
    assert "never loads code" in peas("sweep lab/b.toml --out again", status=2).err
    edit("lab/b.toml", row["run"], f"{row['run']}@bandit.py:Bandit")
    peas("sweep lab/b.toml --out again --jobs 1")
    assert table("again")[0]["mean"] == "7.0"


@pytest.mark.usefixtures("processes")
def test_the_users_planner_is_measured_and_its_imports_are_watched(peas):
    write(
        guess_py="def plan(mdp, gamma):\n    import level\n    open('calls', 'a').write('.')\n"
        "    return [level.V] * mdp.n_states",
        level_py="V = -3.0",
        study_toml='envs = ["CliffWalking-v1"]\nplanners = ["guess.py:plan"]',
    )
    peas(f"{SWEEP} --jobs 1")
    assert (float(table()[0]["mean"]), float(table()[0]["optimum"])) == (-3, -13)
    assert Path("calls").read_text() == "."
    edit("level.py", "-3.0", "-13.0")
    assert "level.py has changed" in peas(SWEEP, status=2).err


def test_a_reference_that_is_not_proven_is_no_optimum(monkeypatch):
    monkeypatch.setattr(planners, "solve", partial(solve, method="vi", max_iterations=1))
    row, _ = planners.ProveValue("", 0.99, 1e-6).run(World.of("FrozenLake-v1"), 0)
    assert row == {"optimum_note": "the optimal values could not be proven"}
