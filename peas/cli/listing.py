"""`peas list`"""

from agents.learning.registry import LEARNERS
from agents.planning import FROM_START, METHODS
from agents.search import SEARCHES
from gridcore.families import FAMILIES
from peas.cli import options, output
from peas.scoring.roster import AGENTS
from peas.worlds import catalogue


def list_all(json: options.Json = False) -> None:
    """List the environments, agents, planners, learners and other built-in parts.

    Example: peas list
    """
    envs, suite, agents = catalogue.envs(), catalogue.suite(), dict(AGENTS)
    checks = catalogue.quick_checks()
    parts = {
        "planners": [*METHODS, *FROM_START, *SEARCHES],
        "families": list(FAMILIES),
        "learners": list(LEARNERS),
        **catalogue.parts(),
    }
    if json:
        named = {"envs": envs, "suite": suite, "quick_checks": checks, "agents": agents}
        output.print_json({key: list(entries) for key, entries in (named | parts).items()})
        return
    agents |= {
        "FOLDER": "the agent that `peas train` saved in that folder",
        "file.py:name": "your own",
    }
    envs["Flat/ID"] = "any of these, with one flat vector as its observation"
    envs |= {"ID": "any other Gymnasium id with Discrete actions", "file.py:name": "your own"}
    groups = {"envs": envs, "the suite's envs": suite, "quick checks": checks, "agents": agents}
    for title, entries in groups.items():
        print(title, *(f"  {name:23}{words}" for name, words in entries.items()), sep="\n")
    for title, names in parts.items():
        print(f"{title}\n  {', '.join(names)}")
