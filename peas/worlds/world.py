"""A world as plain data, which can be stored in a run or sent to another machine."""

import difflib
import functools
import inspect
import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import gymnasium as gym

from gridcore import ModelEnv, Rules, TabularMDP, TabularPOMDP, checks
from gridcore.errors import InputError, PeasError
from gridcore.maps.files import naming
from gridcore.other_formats import refuse_other_formats
from gridcore.wrappers import Env, Wrapping
from peas.common import plugins
from peas.common.failures import blaming, users_frame
from peas.worlds.api_check import require_gymnasium_api
from peas.worlds.arguments import OBJECT, Json, plain, texts_in, with_code, with_maps_read
from peas.worlds.models import model_named, names_model
from peas.worlds.registry import BUILT_IN, task_for_id, task_of
from peas.worlds.showing import LastStep
from peas.worlds.task import Origin, Task
from peas.worlds.twins import name_and_wrappers

_TIME_LIMIT = "max_episode_steps"  # Gymnasium's own argument, which every env takes
_MODELS = Rules, TabularMDP, TabularPOMDP


@dataclass(frozen=True)
class World:
    """An env's name and its arguments. A map is held as text, so no file is needed again.

    `env` is a Gymnasium id; or `file.py:Id-v0` or `module:Id-v0`, which imports what registers
    the id; or `file.py:name` or `module:name` for a class or function that makes the env, its
    rules or its model; or a model's file or family.
    Creating a `World` imports nothing. Only `make`, `make_vec` and `task` do.
    """

    env: str
    arguments: dict[str, Json]
    map_name: str = ""
    wrappers: tuple[str, ...] = ()  # of an env that was given as an object
    # The rest is never stored.
    folder: Path = field(default=Path(), compare=False)  # where the user's files are found from
    stored: bool = field(default=False, compare=False)  # read from a file, so it may run no code
    objects: Mapping[str, object] = field(default_factory=dict, compare=False, repr=False)
    original: Task | None = field(default=None, compare=False, repr=False)

    @classmethod
    def of(
        cls,
        env: "str | Env | World",
        arguments: Mapping[str, object] | None = None,
        map: str | None = None,
        folder: Path = Path(),
    ) -> "World":
        """The world of an env's name with these arguments, or of an env object.

        `map` is a file, from `folder`, or map text, or a generator's name. Raises `InputError`
        for an unknown id or argument, and `FileError` for a bad map.
        """
        if not isinstance(env, str):
            if arguments or map is not None:
                raise InputError("arguments go with an env's id, not with an env that is made")
            return env if isinstance(env, World) else cls._of_object(env)
        given, name = dict(arguments or {}), ""
        if ":" not in env and not names_model(env):
            _require_registered(env)
        task = task_for_id(env)
        if make_batch := getattr(task.env_class, "make_batch", None):
            names = [*checks.argument_names(make_batch), _TIME_LIMIT]
            checks.known(f"argument of {env}", given, names)
        key = task.map_argument
        if map is not None:
            if key is None or key in given:
                raise InputError(f"the {key} is given twice" if key else f"{env} takes no map")
            given[key] = map
        if key in given:
            source, given = given[key], with_maps_read(given, key, folder)
            name = "" if given[key] is source else _brief(plain(source))
        stored = {name: plain(value) for name, value in given.items()}
        objects = {name: value for name, value in given.items() if not _is_json(value)}
        return cls(env, stored, name, folder=folder.absolute(), objects=objects)

    @classmethod
    def _of_object(cls, env: Env) -> "World":
        task = task_of(env)
        spec = task.core.spec
        given = dict(spec.kwargs if spec else {})
        registered = gym.registry.get(spec.id) if spec else None
        defaults = plain({"render_mode": given.get("render_mode")} | _defaults(registered))
        assert isinstance(defaults, dict)
        arguments = {name: plain(value) for name, value in given.items()}
        arguments = {k: v for k, v in arguments.items() if k not in defaults or defaults[k] != v}
        usual = [getattr(registered, _TIME_LIMIT, None), *task.own_step_limits()]
        if task.has_own_limit and task.step_limit not in usual:
            arguments[_TIME_LIMIT] = task.step_limit
        name = spec.id if spec else plugins.name_of(type(task.core)) or str(plain(task.core))
        name, wrappers = name_and_wrappers(name, task.wrapping)
        return cls(name, arguments, wrappers=wrappers, original=task)

    @property
    def code(self) -> list[str]:
        """Each `file.py:name` or `module:name` that making this world loads."""
        texts = filter(plugins.names_code, texts_in(self.arguments))
        return [self.env, *texts] if ":" in self.env and not names_model(self.env) else list(texts)

    @property
    def portable(self) -> bool:
        """Whether another process can make this world from its name and arguments alone."""
        texts = [self.env, *texts_in(self.arguments)]
        return not self.wrappers and not any(text.startswith(OBJECT) for text in texts)

    def task(self, **more: object) -> Task:
        """The task of a new env. `more` are further arguments, such as `render_mode`."""
        return self._task_of(self._new_env(more), more)

    def shown_task(self) -> Task:
        """The task with pictures, if the env draws any, and its last step kept for captions."""
        draws = "rgb_array" in self.make().metadata.get("render_modes", ())
        more: dict[str, object] = {"render_mode": "rgb_array"} if draws else {}
        return self._task_of(LastStep(self.make(**more)), more)

    def _task_of(self, env: Env, more: Mapping[str, object]) -> Task:
        if self.original is not None:
            return task_of(env)
        arguments = {k: v for k, v in self.arguments.items() if k != _TIME_LIMIT}
        task = task_of(env, Origin(functools.partial(self.make, **more), arguments))
        if ":" in self.env:
            require_gymnasium_api(task.env)
        return task

    def _new_env(self, more: Mapping[str, object]) -> Env:
        if self.original is not None:
            return self.original.make()
        if self.stored and (self.code or not self.portable):
            raise InputError(f"{self} needs code that a stored file may not run; name it yourself")
        arguments = {
            name: self.objects[name] if name in self.objects else with_code(value, self.folder)
            for name, value in self.arguments.items()
        }
        if _TIME_LIMIT in arguments:
            checks.integer(_TIME_LIMIT, arguments[_TIME_LIMIT], least=1)
        maker = self._maker()
        with blaming(f"making {self.env}"):
            try:
                return maker(**arguments | dict(more))
            except (gym.error.Error, TypeError, LookupError, ValueError, AssertionError) as error:
                # `gym.make` adds all the arguments to the message of a TypeError.
                is_clear = isinstance(error, PeasError) and not isinstance(error, TypeError)
                if is_clear or users_frame(error) is not None:
                    raise
                cause = str(error).partition(" was raised from the environment creator")[0]
                raise InputError(f"cannot make {self}: {type(error).__name__}: {cause}") from error

    def make(self, **more: object) -> Env:
        """A new env, with a step limit."""
        return self.task(**more).env

    def make_vec(self, num_envs: int) -> gym.vector.VectorEnv:
        return self.task().make_vec(num_envs)

    def _maker(self) -> Callable[..., Env]:
        if names_model(self.env):
            return _env_maker(functools.partial(_model, self.env, self.folder))
        source, _, name = self.env.rpartition(":")
        if source:
            module = plugins.load_module(source, self.folder)
            if plugins.names_code(self.env) and (hasattr(module, name) or name not in gym.registry):
                return _env_maker(plugins.load(self.env, self.folder))
        _require_registered(name)
        return lambda **arguments: gym.make(name, **arguments)

    @property
    def settings(self) -> str:
        """The arguments as text for people to read. A map that has a name is left out."""
        hidden = task_for_id(self.env).map_argument
        shown = {k: v for k, v in self.arguments.items() if k != hidden or not self.map_name}
        return " ".join(f"{name}={_brief(value)}" for name, value in shown.items())

    def __str__(self) -> str:
        inside = f"inside {', '.join(self.wrappers)}" if self.wrappers else ""
        return " ".join(filter(None, [self.env, self.map_name, self.settings, inside]))


def _model(name: str, folder: Path, max_steps: int | None = None, **arguments: object) -> ModelEnv:
    return ModelEnv(model_named(name, arguments, folder), max_steps)


def _env_maker(maker: Callable[..., object]) -> Callable[..., Env]:
    """Let the user's class, function or model take `max_episode_steps` and `render_mode`."""
    if isinstance(maker, _MODELS) or (isinstance(maker, type) and issubclass(maker, Rules)):
        maker = functools.partial(ModelEnv, maker)

    def make(max_episode_steps: int | None = None, **arguments: object) -> Env:
        takes_mode = "render_mode" in inspect.signature(maker).parameters
        mode = None if takes_mode else arguments.pop("render_mode", None)
        env = maker(**arguments)
        env = ModelEnv(env) if isinstance(env, _MODELS) else env
        if not isinstance(env, gym.Env):
            raise InputError(f"it made {env!r:.80}, which is not a Gymnasium env, rules or a model")
        if isinstance(mode, str) and isinstance(env, ModelEnv):
            env.render_mode = mode
        own = min(Wrapping(env).time_limits, default=math.inf)
        if max_episode_steps is not None and max_episode_steps > own:
            raise InputError(f"the env has a TimeLimit of {own} steps, which cannot be lengthened")
        return env if max_episode_steps is None else gym.wrappers.TimeLimit(env, max_episode_steps)

    return make


def _require_registered(env_id: str) -> None:
    if env_id not in gym.registry:
        with naming(env_id):
            refuse_other_formats(Path(env_id))
        nearest = difflib.get_close_matches(env_id, gym.registry, n=1)
        hint = f"did you mean {nearest[0]!r}? Otherwise give" if nearest else "give"
        raise InputError(
            f"unknown env {env_id!r}; {hint} one of {', '.join(BUILT_IN)}, another Gymnasium id, "
            "a model's file or family, or file.py:name for your own"
        )


def _defaults(spec: gym.envs.registration.EnvSpec | None) -> dict[str, object]:
    return {} if spec is None else spec.kwargs


def _is_json(value: object) -> bool:
    if isinstance(value, list | dict):
        return all(map(_is_json, value.values() if isinstance(value, dict) else value))
    return value is None or type(value) in (bool, int, float, str)


def _brief(value: Json) -> str:
    if isinstance(value, str) and "\n" not in value:
        return value
    return json.dumps(value, separators=(",", ":"))
