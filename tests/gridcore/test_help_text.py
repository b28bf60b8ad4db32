"""`help(env)` lists the arguments."""

import pydoc

import gymnasium as gym
import pytest

import gym_kuimaze  # noqa: F401
import gym_vacuum  # noqa: F401

EXPECTED = {
    "VacuumTrivial-v0": ["two-cell world", "dirt=0.5 where the dirt starts."],
    "Vacuum2D-v0": ["Discrete(6)", "layout='random' a generator's name", "legend=None as for"],
    "KuiMaze-v0": ["stochastic maze", "redraw=False whether each reset generates a new map"],
    "TMaze-v0": ["A cue that must be recalled", "size=10", "max_steps=None the step limit."],
}


def shown(env):
    return " ".join(pydoc.render_doc(env, renderer=pydoc.plaintext).split())


@pytest.mark.parametrize("prefix", ["", "Flat/"])
@pytest.mark.parametrize("name", EXPECTED)
def test_help_gives_each_argument_with_its_default_and_meaning(name, prefix):
    env = gym.make(prefix + name)
    for text in (shown(env), shown(env.unwrapped)):
        assert [part for part in EXPECTED[name] if part not in text] == []
        assert 'render_mode=None "ansi"' in text
        assert "time_limit" not in text  # `gym.make` would refuse it


@pytest.mark.parametrize("name", ["Vacuum2D-v0", "Flat/Vacuum2D-v0"])
def test_help_on_a_vector_env_adds_its_own_arguments(name):
    text = shown(gym.make_vec(name, 2))
    assert "layout='random'" in text
    assert "num_envs=1 the number of copies." in text
