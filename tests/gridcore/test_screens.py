"""The window runs on SDL's dummy driver here, and is sent the events that a user would cause."""

import re

import gymnasium as gym
import numpy as np
import pytest

from gridcore.drawing import ColourScale, Pauses, open_screen
from gridcore.drawing.lettering import fitted
from gridcore.drawing.screen import Window, pygame

FRAME = np.zeros((20, 30, 3), np.uint8)


@pytest.fixture
def window():
    window = Window("test")
    window.show(FRAME)
    yield window
    window.close()


def press(*keys):
    for key in keys:
        pygame.event.post(pygame.Event(pygame.KEYDOWN, key=ord(key), unicode=key))


def test_a_digit_skips_that_many_pauses_and_q_quits(window):
    pauses, passed = Pauses(window), 0
    press("x", "n", "3", "q")
    with pytest.raises(SystemExit):
        while passed < 99:
            pauses.pause()
            passed += 1
    assert passed == 1 + 1 + 3


def test_r_runs_on(window):
    pauses = Pauses(window)
    press("r", "q")
    for _ in range(50):
        pauses.pause()
    assert window.key(0) == "q"


def test_with_no_terminal_and_nobody_there_pausing_stops(window, monkeypatch):
    monkeypatch.setattr(Pauses, "PATIENCE", 0.01)
    monkeypatch.setattr("sys.stdin", None)
    pauses = Pauses(window)
    pauses.pause()
    assert not pauses.due


def test_a_closed_window_stays_closed(window):
    pygame.event.post(pygame.Event(pygame.WINDOWCLOSE))
    assert window.key() is None
    window.show(FRAME)
    assert not window.takes_keys


def test_with_no_display_nothing_waits():
    assert open_screen("test").key() is None


def test_text_that_does_not_fit_is_dropped():
    assert fitted("-0.123", 30, (60, 60)).width <= 60
    assert fitted("-0.123", 30, (10, 10)) is None


def test_the_scale_runs_from_orange_to_blue():
    low, doomed, high = ColourScale([-2, 1, -np.inf])([-2, -np.inf, 1]).astype(int)
    assert low[0] > low[2] + 100 and high[2] > high[0] + 100 and np.ptp(doomed) < 15


def test_in_a_notebook_each_cell_ends_with_a_slider(monkeypatch):
    from IPython.core.interactiveshell import InteractiveShell
    from IPython.utils.capture import capture_output

    shell = InteractiveShell.instance()
    monkeypatch.setattr(shell, "kernel", object(), raising=False)
    monkeypatch.setattr("gridcore.drawing.screen.MAX_SLIDER_FRAMES", 3)
    env = shell.user_ns["env"] = gym.make("gym_kuimaze:KuiMaze-v0", render_mode="human")
    cells = {}
    for steps in (0, 1, 5):
        with capture_output() as cells[steps]:
            shell.run_cell(f"env.reset(seed=0)\nfor _ in range({steps}): env.step(3)")
    env.close()
    InteractiveShell.clear_instance()
    assert [list(output.data) for output in cells[0].outputs] == [["image/png"]]
    assert [output.update for output in cells[1].outputs] == [False, True, True]
    for steps, frames in {1: ["0", "1"], 5: ["0", "1", "2", "5"]}.items():
        assert re.findall(r"frame (\d)", cells[steps].outputs[-1].data["text/html"]) == frames
