"""Callbacks, the losses in TensorBoard, and the settings that are stored only if chosen."""

from pathlib import Path

import numpy as np
import pytest

import peas
from gridcore.errors import InputError
from peas import training
from peas.training.checkpoint import Checkpoint
from peas.worlds import World

pytestmark = pytest.mark.usefixtures("rough_charts")

ENV, SHORT = "VacuumTrivial-v0", {"max_steps": 4}
TUNE = {"envs": 2, "rollout": 8, "greedy": True}  # a round is 16 steps, and 4 episodes


def train(algo, out, tune=(), **more):
    tune = TUNE | dict(tune)
    return peas.train(ENV, algo, out, steps=64, tune=tune, arguments=SHORT, episodes=2, **more)


def small_run(algo, **changes):
    world = World.of(ENV, SHORT)
    changes = {"algo": algo, "steps": 32, "width": 4} | TUNE | changes
    return training.Run(world, training.tuned_settings(world, changes))


@pytest.mark.parametrize("algo", ["sarsa", "ppo"])
def test_only_true_stops_a_run_which_is_scored_and_resumes(algo, tmp_path):
    out, flag, points = tmp_path / "run", tmp_path / "flag", []
    flag.write_text("What a callback reads is no part of the run.")

    def callback(point):
        flag.read_text()
        points.append(point)
        assert Checkpoint.read(point.folder).steps == point.steps
        return {16: None, 32: False, 48: np.True_}[point.steps]

    assert train(algo, out, callback=callback)["steps"] == 48
    curve = [(steps, mean, n) for steps, _, mean, n in Checkpoint.read(out).curve]
    assert [(point.steps, point.mean, point.episodes) for point in points] == curve
    assert Path(out, "scores.json").exists()
    flag.write_text("So it may change.")
    assert train(algo, out, resume=True)["steps"] == 64


def test_a_callback_that_fails_loses_nothing(tmp_path):
    with pytest.raises(ZeroDivisionError):
        train("sarsa", tmp_path, callback=lambda point: 1 / (point.steps - 32))
    assert Checkpoint.read(tmp_path).steps == 32


def test_a_callback_that_draws_random_numbers_leaves_the_weights_alone(tmp_path):
    import torch

    training.train(small_run("ppo"), tmp_path / "a")
    training.train(small_run("ppo"), tmp_path / "b", callback=lambda _: torch.rand(1))
    np.testing.assert_equal(*(Checkpoint.read(tmp_path / name).state for name in "ab"))


def test_tensorboard_has_the_losses_of_each_update(tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    training.train(small_run("ppo"), tmp_path)
    logs = EventAccumulator(str(tmp_path / "tensorboard"), {"tensors": 0}).Reload()
    for name in ("policy_gradient_loss", "value_loss", "approx_kl"):
        assert [event.step for event in logs.Tensors(f"train/{name}")] == [16, 32]


@pytest.mark.parametrize(
    ("algo", "name"),
    [("a2c", "vf_coef")]
    + [(algo, name) for algo in ("ppo", "recurrent-ppo") for name in ("vf_coef", "clip_range")],
)
def test_a_weight_of_the_loss_changes_the_update(algo, name):
    def weights(**changes):
        learner = training.new_learner(small_run(algo, stagger=False, **changes))
        learner.learn()
        return learner.model.policy.parameters_to_vector()

    assert not np.array_equal(weights(), weights(**{name: 1e-9}))


def test_later_settings_are_stored_only_if_they_are_chosen():
    run = small_run("ppo")
    assert not {"last_action", "clip_range", "vf_coef"} & set(run.settings.values)
    assert run.resumed(run.world, {"clip_range": 0.2}, None).settings.values["clip_range"] == 0.2
    with pytest.raises(InputError, match=r"another clip_range \(0.2\)"):
        run.resumed(run.world, {"clip_range": 0.1}, None)
