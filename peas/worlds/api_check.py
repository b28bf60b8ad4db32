"""Telling the user where an env breaks Gymnasium's interface, before an agent is blamed for it."""

from collections.abc import Mapping

import numpy as np
from gymnasium import spaces

from gridcore.errors import InputError
from gridcore.wrappers import Env, definer
from peas.common.failures import blaming, is_users

_RESET, _STEP = "observation, info", "observation, reward, terminated, truncated, info"


def require_gymnasium_api(env: Env) -> None:
    """Reset the env and, if its `step` is the user's own, take one step.

    Raises `InputError` if either returns the wrong things, and `UserCodeError` if either fails.
    """
    core, name = env.unwrapped, type(env.unwrapped).__name__
    code = getattr(getattr(definer(core, "step"), "step", None), "__code__", None)
    is_discrete = isinstance(core.action_space, spaces.Discrete)
    if is_discrete and (code is None or is_users(code.co_filename)):
        first = int(getattr(core.action_space, "start", 0))
        with blaming(f"the env {name}"):
            _require_results(name, "reset", core.reset(seed=0), _RESET)
            result = core.step(first)
            _require_results(name, "step", result, _STEP)
            if not _is_number(result[1]):  # a wrapper may yet make it one
                env.reset(seed=0)
                result = env.step(int(getattr(env.action_space, "start", 0)))
        if not _is_number(result[1]):
            raise InputError(f"the step of {name} must give one number as its reward")
    with blaming(f"the env {name}"):
        env.reset(seed=0)


def _is_number(reward: object) -> bool:
    return reward is not None and np.asarray(reward).ndim == 0


def _require_results(name: str, method: str, result: object, form: str) -> None:
    count = form.count(",") + 1
    if not (isinstance(result, tuple) and len(result) == count and isinstance(result[-1], Mapping)):
        raise InputError(f"the {method} of {name} must `return {form}`, with a dict as info")
