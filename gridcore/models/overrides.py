"""Whether a subclass or a wrapper has changed the rules that an inherited model describes."""

from collections.abc import Iterable
from typing import cast

from gymnasium.vector import VectorWrapper

from gridcore.errors import NoExactAnswer
from gridcore.wrappers import Env, Wrapping, definer, is_transparent

_OUR_PACKAGES = ("gridcore.", "gym_kuimaze.", "kuimaze2.")


def overridden(instance: object, methods: Iterable[str]) -> list[str]:
    """Those of `methods` that are the user's: from a subclass, or set on the class or instance."""
    changed = []
    for name in methods:
        method = getattr(instance, name, None)
        if method is not None and not (
            getattr(method, "__self__", None) is instance
            and method.__name__ == name
            # A decorator copies `__module__` from the function that it wraps, but not the globals.
            and getattr(method, "__globals__", {}).get("__name__", "").startswith(_OUR_PACKAGES)
        ):
            changed.append(name)
    return changed


def require_described(world: object, model: str) -> None:
    """Raise `NoExactAnswer` if `step` or `reset` was overridden and the method `model` was not."""
    lineage = [None, *type(world).__mro__]  # None stands for the instance, as in `definer`
    for name in ("step", "reset"):
        if not hasattr(world, name):
            continue
        if lineage.index(definer(world, name)) < lineage.index(definer(world, model)):
            raise NoExactAnswer(
                f"{type(world).__name__} has a {name} of its own, so the model that it inherits "
                f"may not hold; give it a {model} method too"
            )


def unwrapped(problem: object) -> object:
    """The env inside any wrappers. Raises `NoExactAnswer` if its model may not hold for them."""
    while isinstance(problem, VectorWrapper):
        if not is_transparent(problem):
            raise NoExactAnswer(
                f"the vector wrapper {type(problem).__name__} may change rewards or dynamics"
            )
        problem = problem.env
    wrapping = Wrapping(cast(Env, problem))
    wrapping.require_known_rules()
    core = wrapping.inner
    require_faithful(getattr(core, "unwrapped", core))
    return core


def is_gymnasiums(core: object, method: str) -> bool:
    """Whether an unwrapped env takes this method from one of Gymnasium's toy-text envs."""
    return _is_toy_text(definer(core, method))


def require_faithful(core: object) -> None:
    """Raise `NoExactAnswer` if the unwrapped env is known to step by other rules than its `P`."""
    name = type(core).__name__
    if any(map(_is_toy_text, type(core).__mro__)) and not is_gymnasiums(core, "step"):
        raise NoExactAnswer(f"{name} has a step of its own, which its table P may not describe")
    if getattr(core, "fickle_passenger", False):
        raise NoExactAnswer(f"the table P of {name} leaves out the fickle passenger")


def _is_toy_text(kind: type | None) -> bool:
    return kind is not None and kind.__module__.startswith("gymnasium.envs.toy_text.")
