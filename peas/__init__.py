"""Where agents meet worlds: comparisons, training runs, the report, sweeps and the command line.

Importing this package registers all the envs.
"""

from peas.comparison import compare
from peas.optimum import clairvoyant
from peas.roster import make_agent

__all__ = ["clairvoyant", "compare", "make_agent"]
