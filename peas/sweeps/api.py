"""`peas.sweep`. Importing this is cheap: the machinery is loaded by the first call."""

import os
import warnings
from collections.abc import Mapping
from pathlib import Path

from peas.common.files import Row


def sweep(
    study: str | os.PathLike[str] | Mapping[str, object],
    out: str | os.PathLike[str],
    jobs: int | None = None,
    scheduler: str | None = None,
    wait: float = 60.0,
) -> Row:
    """Run what a study still lacks, as `peas sweep` does.

    Args:
        study: the path of a study file, or a dict with the same keys.
        out: the folder where the results are kept.
        jobs: the number of local worker processes; by default one for each core.
        scheduler: the address of a running Dask cluster, to be used in their place.
        wait: for how many seconds the cluster may have no workers.

    Returns:
        What `peas sweep --json` prints: the numbers of jobs that were `kept`, that `ran` and that
        `failed`, the `first_failure`, and the rows of the `summary`. Failed jobs also give a
        warning.

    Raises:
        InputError: the study has a fault, `out` holds the results of another study, or the cluster
            cannot be used.
        FileError: `out` cannot be written, or its database is damaged.
    """
    from peas.sweeps.running import run_sweep

    outcome = run_sweep(study, Path(out).expanduser(), jobs, scheduler, wait)
    if outcome.failed:
        warnings.warn(outcome.failures(), RuntimeWarning, stacklevel=2)
    return outcome.as_json()
