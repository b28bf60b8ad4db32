"""What `help(env)` shows, gathered from the docstrings and signatures that hold each fact."""

import inspect
import re
from collections.abc import Callable

_ENTRY = re.compile(r"^    (\w+): (.*(?:\n {8}.*)*)", re.MULTILINE)  # of a section `Args:`
_ARGUMENTS = re.compile(r"^(?:Args:|## Arguments)$", re.MULTILINE)


def help_text(env_class: type, *takers: Callable[..., object], model: object = None) -> str:
    """Describe an env, and list its arguments with their defaults and meanings.

    Args:
        env_class: its docstring describes the env.
        *takers: the functions and classes among which the env's arguments are shared out.
        model: the env's model. A class of rules adds its own description and arguments.
    """
    rules = [model] if isinstance(model, type) else []
    sources: list[Callable[..., object]] = [*rules, *takers]
    docstrings = "\n".join(inspect.getdoc(source) or "" for source in (*takers, env_class, *rules))
    meanings = dict(_ENTRY.findall(docstrings))
    lines = [_ARGUMENTS.split(inspect.getdoc(one) or "")[0].strip() for one in (*rules, env_class)]
    lines.append("## Arguments\nThese are the defaults. `env.spec.kwargs` holds what was given.")
    for source in sources:
        for name, parameter in inspect.signature(source).parameters.items():
            if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                heading = parameter.replace(annotation=parameter.empty)
                lines.append(f"{heading}\n    {meanings.get(name, '')}".replace(" " * 8, " " * 4))
    lines.append("`help(type(env.unwrapped))` lists the methods.")
    return "\n\n".join(line.rstrip() for line in lines)
