"""`peas grade`: a class whose programs each need a second, and the speed of an RL step.

python benchmarks/grading.py [SUBMISSIONS]
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

JOBS = 2
SOLVER = (Path(__file__).parents[1] / "examples/grading/mdp/solution.py").read_text("utf-8")
SLOW_SOLVER = f"""{SOLVER}
import time
class Agent(ValueIterationAgent):
    def find_policy(self):
        began = time.process_time()
        while time.process_time() - began < 1:
            pass
        return super().find_policy()
"""
# It steps through the grader and through a problem of its own, and prints both rates.
STEPPER = """
import time
from kuimaze2 import Map, RLProblem
def rate(env, steps=200_000):
    began, finished = time.perf_counter(), True
    for _ in range(steps):
        if finished:
            env.reset()
        finished = env.step(env.sample_action())[2]
    return steps / (time.perf_counter() - began)
class Agent:
    def __init__(self, env, gamma, alpha):
        self.env = env
    def learn_policy(self):
        slips = dict(forward=0.8, left=0.1, right=0.1)
        print(rate(self.env), rate(RLProblem(Map.from_string("...G\\n.#.D\\nS..."), slips)))
        return {}
"""


def grade(kind, source, count):
    """Seconds from start to exit, and the stored marks."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "class").mkdir()
        for number in range(count):
            (folder / "class" / f"student_{number}.py").write_text(source, "utf-8")
        (folder / "map.txt").write_text("...G\n.#.D\nS...")
        (folder / "a.toml").write_text(
            f'kind = "{kind}"\nentry = "Agent"\nmaps = ["map.txt"]\ntime_limit = 60\n'
            "action_probs = {forward = 0.8, left = 0.1, right = 0.1}"
        )
        command = f"-m peas grade a.toml class --out out --jobs {JOBS}".split()
        began = time.perf_counter()
        subprocess.run([sys.executable, *command], cwd=folder, check=True, capture_output=True)
        seconds = time.perf_counter() - began
        return seconds, [json.loads(path.read_bytes()) for path in folder.glob("out/marks/*")]


def main(count):
    _, [mark] = grade("rl", STEPPER, 1)  # this run also compiles
    graded, local = map(float, mark["verdicts"][0]["output"].split())
    print(f"RL steps a second: {graded:,.0f}, {graded / local:.2f}× an RLProblem in one process")
    seconds, marks = grade("mdp", SLOW_SOLVER, count)
    assert [mark["verdicts"][0]["score"] for mark in marks] == [1] * count
    print(
        f"{count} submissions of one CPU second, {JOBS} at a time: {seconds:.1f} s, "
        f"{seconds / (count / JOBS):.2f}× their own time"
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
