"""The reference results, which `python benchmarks/suite.py` writes."""

import json
from pathlib import Path

from gridcore.errors import InputError
from peas.rl_suite.entrants import Terms
from peas.rl_suite.scores import Scores

PATH = Path(__file__).with_name("reference.json")


def reference_scores(terms: Terms) -> list[Scores]:
    """Raises `InputError` if they cannot be compared with results on these terms."""
    record = json.loads(PATH.read_bytes())
    if terms.version != record["suite_version"]:
        raise InputError(
            f"the reference results are of version {record['suite_version']} of the suite, and "
            f"this folder has version {terms.version}: choose another --out"
        )
    if not terms.has_all_episodes:
        raise InputError("the reference results are of all test episodes: leave out --episodes")
    if others := [task for task in terms.scales if task not in record["tasks"]]:
        raise InputError(f"{others[0]} is outside peas.SUITE, so it has no reference results")
    everyone = (Scores(**one) for one in record["agents"])
    return [scores for scores in everyone if scores.by_seed.keys() & terms.scales.keys()]
