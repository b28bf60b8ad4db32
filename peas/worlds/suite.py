"""The suite's tasks, and the terms on which they are scored."""

from typing import NamedTuple


class SuiteTask(NamedTuple):
    difficulty: str  # the one thing that the task tests
    episodes: int  # the number of test episodes


TASKS = {
    "VacuumSeen-v0": SuiteTask("no memory needed: the room is fully seen", 200),
    "VacuumMemorySmall-v0": SuiteTask("memory of a path, in 4 × 4 cells", 200),
    "VacuumMemoryMedium-v0": SuiteTask("memory of a path, in 6 × 6 cells", 100),
    "VacuumMemoryLarge-v0": SuiteTask("memory of a path, in 10 × 10 cells", 50),
    "VacuumNoisy-v0": SuiteTask("noisy sensing: one dirt reading in five is wrong", 100),
    "VacuumSlippery-v0": SuiteTask("slipping: one move in ten goes sideways", 100),
    "VacuumEndless-v0": SuiteTask("a world that never ends: dirt returns", 50),
    "MazeRisk-v0": SuiteTask("risk: the short way runs along a cliff", 500),
    "MazeLocalisation-v0": SuiteTask("localisation: a known maze, an unknown start", 300),
    "MazeGeneralisation-v0": SuiteTask("generalisation: a new maze in each episode", 300),
    "VacuumBatteryRoom-v0": SuiteTask("a resource: one charge seldom lasts for the job", 100),
    "MazeKeysChain-v0": SuiteTask("sparse reward: four locked doors, and only the goal pays", 600),
    "TMazeChain-v0": SuiteTask("recall: five signs at the start tell five later turns", 200),
    "MazeDetour-v0": SuiteTask("a detour: a new maze, where heading for the goal fails", 400),
}
"""Every id that `--tasks` can name. Those outside `SUITE` are quick checks."""

SUITE: tuple[str, ...] = (
    "VacuumMemoryMedium-v0",
    "VacuumNoisy-v0",
    "VacuumEndless-v0",
    "VacuumBatteryRoom-v0",
    "MazeKeysChain-v0",
    "TMazeChain-v0",
    "MazeDetour-v0",
)
"""The env ids of the benchmark's tasks, for `gym.make`. `peas list` says what each tests."""

FIRST_SUITE: tuple[str, ...] = tuple(TASKS)[:10]  # version 1's ids, which stored results name

# Test episode k is `reset(seed=TEST_SEED * 2**32 + k)`. Other tools' seeds fit in 32 bits, and ours
# are above 2**63, so no training meets these.
TEST_SEED = 1_000_000
STEPS = 500_000  # the default budget of a learner, for each task and seed
