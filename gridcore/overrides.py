"""Whether a subclass or a wrapper has changed the rules that an inherited model describes."""

from collections.abc import Iterable

from gymnasium import Env
from gymnasium.vector import VectorWrapper

from gridcore.errors import NoExactAnswer
from gridcore.toy_text import require_faithful
from gridcore.wrappers import definer, is_transparent, modelled, require_transparent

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
    core = modelled(problem) if isinstance(problem, Env) else getattr(problem, "unwrapped", problem)
    require_transparent(problem, core)
    require_faithful(getattr(core, "unwrapped", core))
    return core
