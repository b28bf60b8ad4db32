"""`peas play`"""

import os
from pathlib import Path
from typing import Annotated

import typer

from agents import Agent, AgentError
from gridcore.errors import InputError
from gridcore.wording import counted
from peas.cli import options, output
from peas.common.failures import UserCodeError, describe
from peas.common.files import check_output
from peas.scoring.roster import make_agent, suitable_agents
from peas.worlds import World, show_belief
from peas.worlds.seeding import play_episode
from peas.worlds.showing import progress_of
from peas.worlds.task import narration_of

MAX_EPISODES = 1000  # that the user can play in one command


def play(
    env: options.Env,
    agent: Annotated[
        str | None,
        typer.Option(metavar="A", help="The agent to watch. Without one, you play by keyboard."),
    ] = None,
    record: Annotated[
        Path | None,
        typer.Option(metavar="FILE.gif", help="Save the episode as a GIF. This needs no display."),
    ] = None,
    fps: Annotated[
        float,
        typer.Option(min=0.1, max=1000, metavar="F", help="How many steps to show each second."),
    ] = 8,
    map: options.Map = None,
    set: options.Set = None,
    seed: options.Seed = 0,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Play an episode by keyboard, or watch an agent play one.

    When you play, the arrow keys move; in a vacuum world, space sucks and n does nothing. Where the
    actions are not directions, a digit takes the action of that number. When you watch, space
    pauses and n takes one step. Press q to quit, or r after an episode to begin another.

    Example: peas play Vacuum2D-v0 --agent model-based --set layout=rooms --record run.gif
    """
    from gridcore.drawing import Screen, open_screen
    from peas.recording import episodes

    check_output(record, force, ".gif")
    screen = Screen() if record and agent else open_screen(f"peas play {env}")
    if agent is None and record is None and not screen.takes_keys:
        raise InputError(
            "playing by keyboard needs a display; without one, pass --agent and --record"
        )
    if not screen.takes_keys:  # other envs start SDL to draw, and it would look for a display
        os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    with output.working() as meter:
        task = World.of(env, options.assignments(set), map).shown_task()
        starts = task.starts(MAX_EPISODES if screen.takes_keys else 1, seed)
        if record is not None or screen.takes_keys:
            task.env.reset(seed=0)
            task.picture(0, 0.0)  # an env that draws nothing says so now, not as the agent's fault
        if agent is None and not screen.takes_keys:
            names = list(suitable_agents(task))
            preferred = ("model-based", "optimal", "belief", *names)
            agent = next(name for name in preferred if name in names)
            output.note(f"There is no display for you to play in, so the {agent} agent plays.")
        try:
            actor: Agent = episodes.Replay([]) if agent is None else make_agent(agent, task)
            show_belief(task, actor)
            if screen.takes_keys:
                for start in starts:
                    if agent is None:
                        episode, actions = episodes.drive(task, start, screen)
                        actor = episodes.Replay(actions)
                    else:
                        episode = episodes.watch(task, actor, start, screen, fps)
                    if record is not None or not episodes.wants_another(task, episode, screen):
                        break
                screen.close()
            else:
                if record is None:
                    output.note("There is no display, so only the end is shown; try --record.")
                episode = play_episode(task, actor, starts[0])
            if record is not None:
                report = meter.bar("recording", episode.steps)
                episode = episodes.record(task, actor, starts[0], record, fps, episode, report)
        except (AgentError, SystemExit) as error:
            raise UserCodeError(f"the agent {agent} failed: {describe(error)}") from error
    if json:
        output.print_json({"score": episode.score, "steps": episode.steps, **progress_of(task.env)})
    else:
        if 0 < len(text := task.text()) <= 4000:
            print(text, end="\n\n")
        print(*narration_of(task), sep="\n")
        print(f"score {round(episode.score, 12):zg} in {counted(episode.steps, 'step')}")
