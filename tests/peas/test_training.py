import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.planning import evaluate_policy, solve
from gridcore.errors import PeasError
from peas import training
from peas.train_and_score import judge, planned_run
from peas.training import load_agent
from peas.training.checkpoint import Checkpoint
from peas.worlds import World

pytestmark = pytest.mark.usefixtures("rough_charts")

QUICK = "train VacuumTrivial-v0 --algo q-learning --out run --episodes 6"
STORED = Path(__file__).parents[1] / "stored"
DROPS = "VacuumTrivial-v0 --set actuators.suck_drops=0.25 --set max_steps=20"


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def short_run(peas, tmp_path_factory):
    """The folder `run`, after one round of training. It is trained once, and then copied."""
    kept = tmp_path_factory.getbasetemp() / "short-run"
    if kept.exists():
        shutil.copytree(kept, "run")
    else:
        peas(f"{QUICK} --steps 1")
        shutil.copytree("run", kept)


def test_a_run_holds_all_that_was_promised_and_plays_as_an_agent(peas):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    result = peas(f"{QUICK} --seed 3 --json").json
    assert result["mean"] == pytest.approx(38 / 3) and result["steps"] >= 20_000
    record = json.loads(Path("run/run.json").read_text())
    assert (record["format"], record["seed"]) == (4, 3) and "numpy" in record["versions"]
    curve = np.loadtxt("run/curve.csv", delimiter=",", skiprows=1)
    assert curve[0, 2] < 9 and curve[-1, 2] > 12 and Path("run/curve.png").exists()
    logs = EventAccumulator("run/tensorboard", {"tensors": 0}).Reload()
    assert len(logs.Tensors("rollout/ep_rew_mean")) == len(curve)
    assert peas("compare VacuumTrivial-v0 --agents run --episodes 6 --json").json[0]["regret"] == 0
    assert peas("play VacuumTrivial-v0 --agent run --json").json["is_success"]


@pytest.mark.parametrize("algo", ["ppo --memory", "dqn", "a2c", "recurrent-ppo"])
def test_networks_repeat_by_seed_and_resume_with_all_their_state(peas, algo):
    line = f"train Vacuum2D-v0 --set size=2,2 --algo {algo} --tune envs=64 --episodes 2"
    line += " --tune greedy=false"
    for out in "ab":
        peas(f"{line} --out {out} --steps 2500")
    first = Checkpoint.read(Path("a"))
    np.testing.assert_equal(first.state, Checkpoint.read(Path("b")).state)
    assert peas(f"{line} --out a --steps 9000 --resume --json").json["steps"] >= 9000
    later = Checkpoint.read(Path("a"))
    assert later.curve[: len(first.curve)] == first.curve
    assert later.state["optimizer/0/step"] > 1.5 * first.state["optimizer/0/step"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.usefixtures("posix")
def test_a_stopped_run_goes_on_from_its_checkpoint(peas, stop):
    program = "import peas.cli, peas.training.loop as l; l.CHECKPOINT_SECONDS = 0; peas.cli.main()"
    with subprocess.Popen(
        [sys.executable, "-c", program, *QUICK.split(), "--steps", str(10**10)],
    ) as child:
        while not Path("run/policy.npz").exists() and child.poll() is None:
            time.sleep(0.02)
        try:
            assert "another peas command" in peas(f"{QUICK} --resume", status=2).err
        finally:
            child.send_signal(stop)
    reached = Checkpoint.read(Path("run")).steps
    steps = peas(f"{QUICK} --resume --json --steps {reached + 1}").json["steps"]
    assert steps == reached + 16 * 8  # one more round


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (QUICK, "already holds a run"),
        (f"{QUICK} --resume --seed 5", "other seed"),
        (f"{QUICK} --resume --set dirt=0.9", "other env arguments"),
        (f"{QUICK} --resume --algo sarsa", "other algo"),
        (f"{QUICK} --out .", "other files"),
        (f"{QUICK} --out new --resume", "no training run"),
        (f"{QUICK} --out new --tune gama=1", "did you mean 'gamma'"),
        (f"{QUICK} --out new --memory", "no setting 'memory'"),
        ("train KuiMaze-v0 --algo ppo --memory --out new", "bump"),
        ("compare Vacuum2D-v0 --agents run", "other actions"),
    ],
)
def test_mistakes_overwrite_nothing(peas, short_run, line, message):
    before = contents("run")
    assert message in peas(line, status=2).err
    assert contents("run") == before and not Path("new").exists()


def test_a_maze_policy_does_not_fit_other_walls(peas):
    peas("train KuiMaze-v0 --map S.G# --algo sarsa --out run --steps 1 --episodes 1")
    assert "other walls" in peas("compare KuiMaze-v0 --map #S.G --agents run", status=2).err


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


def damages():
    def flip(data):
        place = data.index(b"q.npy") + 220  # among the numbers
        return data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]

    def rewrite(change):
        return lambda path: path.write_bytes(change(path.read_bytes()))

    def replace(**arrays):
        return lambda path: np.savez(path, **dict(np.load(path)) | arrays)

    yield "policy.npz", rewrite(lambda data: data[:500]), "damaged"
    yield "policy.npz", rewrite(flip), "damaged"
    yield "policy.npz", replace(**{"state/q": np.array([Trap()])}), "damaged"
    yield "policy.npz", replace(**{"state/q": np.zeros(3)}), "damaged"
    yield "policy.npz", replace(format=5), "later release"
    yield "run.json", rewrite(lambda data: data[:50]), "damaged"
    yield "run.json", rewrite(lambda data: b"[]"), "damaged"
    yield (
        "run.json",
        rewrite(lambda d: d.replace(b'"arguments": {}', b'"arguments": []')),
        "damaged",
    )
    yield "run.json", rewrite(lambda d: d.replace(b'"gamma": 0.9', b'"gamma": "x"')), "damaged"
    yield "run.json", rewrite(lambda d: d.replace(b'"q-learning"', b'"trap:X"')), "trap:X"
    yield "run.json", rewrite(lambda d: d.replace(b'"format": 4', b'"format": 5')), "later release"


@pytest.mark.parametrize(("name", "damage", "message"), list(damages()))
def test_a_damaged_or_hostile_run_is_refused_and_executes_nothing(
    peas, short_run, name, damage, message
):
    Path("trap.py").write_text("open('sprung', 'w')")
    damage(Path("run", name))
    before = contents("run")
    for line in (f"{QUICK} --resume --steps 999", "compare VacuumTrivial-v0 --agents run"):
        assert message in peas(line, status=2).err
    assert contents("run") == before and not Path("sprung").exists()


def test_a_missing_extra_gets_the_install_command(peas, monkeypatch):
    monkeypatch.setitem(sys.modules, "stable_baselines3", None)
    assert 'pip install ".[rl]"' in peas(f"{QUICK} --algo ppo", status=2).err
    assert not Path("run").exists()


@pytest.mark.parametrize("algo", ["q-learning", "ppo", "dqn"])
def test_runs_of_format_1_still_open_and_resume(peas, algo):
    shutil.copytree(STORED / f"run-1-{algo}", "run")
    assert peas("compare VacuumTrivial-v0 --agents run --episodes 6 --json").json[0]["regret"] == 0
    assert peas(f"{QUICK} --algo {algo} --resume --steps 21000 --json").json["steps"] >= 21_000


@pytest.mark.parametrize(
    ("name", "line", "mean"),
    [  # The means are those that the release which stored each run printed.
        ("1-maze", "KuiMaze-v0 --algo sarsa", 0.7346666666666668),
        ("1-drops", f"{DROPS} --algo expected-sarsa", 38 / 3),
        ("2-lake", "FrozenLake-v1 --algo q-learning", 0.8),
    ],
)
def test_stored_runs_keep_their_scores_and_resume(peas, name, line, mean):
    shutil.copytree(STORED / f"run-{name}", "run")
    command = f"train {line} --out run --resume --episodes 30 --json"
    finished = peas(command).json
    assert finished["mean"] == pytest.approx(mean)
    for more in (1, 9000):  # the second time, the folder has today's format
        steps = finished["steps"] + more
        assert peas(f"{command} --steps {steps}").json["steps"] >= steps


def test_a_run_of_format_1_keeps_the_measure_that_did_not_charge_for_drops(peas):
    shutil.copytree(STORED / "run-1-drops", "run")
    line = "train VacuumTrivial-v0 --algo expected-sarsa --out run --resume --episodes 30 --json"
    stored = json.loads(Path("run/scores.json").read_text())[-1]
    assert peas(line).json["optimum"] == pytest.approx(stored["optimum"])


@pytest.mark.parametrize("again", ["", "--set size=2,3 --set dirt=0.0"])
def test_a_run_of_format_1_with_dirt_0_goes_on_with_one_dirty_cell(peas, again):
    shutil.copytree(STORED / "run-1-no-dirt", "run")
    peas(f"train Vacuum2D-v0 {again} --algo q-learning --out run --resume --steps 30000")
    arguments = json.loads(Path("run/run.json").read_text())["world"]["arguments"]
    assert arguments == {"size": [2, 3], "dirt": 1}


def test_a_run_that_names_a_module_as_its_env_does_not_import_it(peas):
    peas(f"{QUICK} --steps 1")
    Path("trap.py").write_text("open('sprung', 'w')")
    record = Path("run/run.json")
    record.write_text(record.read_text().replace('"Vacuum', '"trap:Vacuum'))
    assert "other env" in peas(f"{QUICK} --resume", status=2).err
    peas("compare VacuumTrivial-v0 --agents run --episodes 1")
    assert not Path("sprung").exists()


def places(data, path=()):
    for key, value in data.items() if isinstance(data, dict) else ():
        yield (*path, key)
        yield from places(value, (*path, key))


@given(st.sampled_from(["1-maze", "2-lake"]), st.data())
def test_any_wrong_value_in_a_record_is_harmless_or_gets_a_clear_error(tmp_path, name, data):
    record = owner = json.loads((STORED / f"run-{name}/run.json").read_text())
    world, algo = World.of(record["world"]["env"]), record["settings"]["algo"]
    *path, last = data.draw(st.sampled_from(list(places(record))))
    for key in path:
        owner = owner[key]
    owner[last] = data.draw(st.sampled_from([None, [], {}, "", "a:b", -1, 0.5, True, [[]], 1e999]))
    shutil.copy(STORED / f"run-{name}/policy.npz", tmp_path)
    (tmp_path / "run.json").write_text(json.dumps(record))
    try:
        run = planned_run(world, algo, tmp_path, {}, None, False, None, resume=True)
        assert load_agent(tmp_path, run.task).act(run.task.env.reset(seed=0)[0]) in range(4)
    except PeasError as error:
        assert "\n" not in str(error)


def test_ctrl_c_before_the_first_checkpoint_gives_advice_that_works(peas, monkeypatch):
    def interrupt(self):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("agents.learning.tabular.TabularLearner.learn", interrupt)
        assert "same command starts again" in peas(QUICK, status=130).err
    assert peas(f"{QUICK} --json").json["regret"] == 0


def test_a_folder_that_cannot_be_written_is_noticed_before_training(peas):
    Path("closed").touch()  # unlike a read-only folder, a file stops the superuser too
    assert "cannot write" in peas(f"{QUICK} --out closed/run --steps {10**12}", status=2).err


def test_a_program_that_drives_a_run_step_by_step_works(folder):
    world = World.of("KuiMaze-v0", {"size": (9, 9)}, map="rooms")
    run = training.Run(world, training.tuned_settings(world, {"algo": "q-learning"}), seed=0)
    training.train(run, folder)
    judge(run, folder)
    env = world.make()
    agent, maze = training.load_agent(folder, env), env.unwrapped.maze
    policy = [agent.chances({"position": cell}) for cell in maze.positions]
    best = solve(env).values[maze.start]
    assert evaluate_policy(env, policy)[maze.start] == pytest.approx(best, abs=0.02)
    assert (folder / "curve.png").exists()
