"""Admin commands that start, stop and correct games."""

import sys
from typing import TYPE_CHECKING

import click

from bidhall.cli.admin.group import (
    confirm_option,
    format_local_time,
    get_stage_path,
    reason_option,
    register_command,
    required_reason_option,
    yes_option,
)
from bidhall.formatting import strip_control_characters

if TYPE_CHECKING:
    from bidhall import Client

_STATE_COMMANDS = {
    "pause": "Start no more of a stage's games, and let the running ones end.",
    "resume": "Resume a paused stage.",
    "continue": "Play a tournament on without the teams that are missing now.",
    "abort": "Stop a stage's running games, and pause it.",
    "close": "End a stage once its running games have ended, and freeze its standings.",
    "reopen": "Unfreeze a closed stage for an appeal. It stays paused until it is resumed.",
}
_MAX_LISTED_TEAMS = 30


@register_command("start")
@click.argument("competition")
@click.argument("stage", required=False)
@click.option("--games", type=int, help="With no STAGE: games for each team.  [default: 1]")
@click.option(
    "--team", "teams", multiple=True, help="With no STAGE: a team to seat.  [default: all connected]"
)
@click.option("--seed", type=int, help="With no STAGE: the first game's seed.  [default: random and secret]")
@yes_option
@confirm_option
def start_stage(
    client: "Client",
    competition: str,
    stage: str | None,
    games: int | None,
    teams: tuple[str, ...],
    seed: int | None,
    yes: bool,
) -> None:
    """Start a stage now or, with no STAGE, some unranked games."""
    if stage is None:
        game_count = 1 if games is None else games
        started = client.post(
            f"/competitions/{competition}/games", games=game_count, teams=teams or None, seed=seed
        )
    elif games is not None or teams or seed is not None:
        raise click.UsageError(
            "--games, --team and --seed cannot be given with STAGE, whose settings are in the file"
        )
    else:
        path = get_stage_path(competition, stage)
        if client.get(path)["kind"] not in ("assignment", "ladder"):
            _print_outlook(client, path)
            if not yes and sys.stdin.isatty():
                click.confirm("Start it?", default=True, abort=True)
        started = client.post(f"{path}/start")
    click.echo(f"Started. Follow it with: bidhall admin standings {competition} {started['name']}")


@register_command("outlook")
@click.argument("competition")
@click.argument("stage")
def show_outlook(client: "Client", competition: str, stage: str) -> None:
    """Show how long a tournament can take, and who is connected or has submitted."""
    _print_outlook(client, get_stage_path(competition, stage))


@register_command("extend")
@click.argument("competition")
@click.argument("stage")
@click.argument("team")
@click.option(
    "--until", required=True, help="Such as '2027-02-09 17:00', in the competition's zone, or a date."
)
@required_reason_option
@confirm_option
def extend_deadline(
    client: "Client", competition: str, stage: str, team: str, until: str, reason: str
) -> None:
    """Give a team longer for an assignment."""
    response = client.post(
        f"{get_stage_path(competition, stage)}/extensions", team=team, until=until, reason=reason
    )
    click.echo(f"Extended until {format_local_time(response['until'])}.")


@register_command("grant-attempt")
@click.argument("competition")
@click.argument("stage")
@click.argument("team")
@required_reason_option
@confirm_option
def grant_attempt(client: "Client", competition: str, stage: str, team: str, reason: str) -> None:
    """Give a team one more attempt at an assignment."""
    response = client.post(f"{get_stage_path(competition, stage)}/attempts", team=team, reason=reason)
    click.echo(f"The team now has {response['attempts']} attempts in all.")


@register_command("abort-game")
@click.argument("game_id", type=int)
@reason_option
def abort_game(client: "Client", game_id: int, reason: str) -> None:
    """Stop one running game. Its stage plays it again."""
    client.post(f"/games/{game_id}/abort", reason=reason)
    click.echo(f"Game {game_id} is aborted.")


@register_command("void")
@click.argument("game_id", type=int)
@required_reason_option
@confirm_option
def void_game(client: "Client", game_id: int, reason: str) -> None:
    """Remove a finished game from the standings. Its teams get time to play it again."""
    client.post(f"/games/{game_id}/void", reason=reason)
    click.echo(f"Game {game_id} is void. Tell its teams to connect and play it again.")


@register_command("regrade")
@click.argument("competition")
@click.argument("stage")
@required_reason_option
@confirm_option
def regrade_stage(client: "Client", competition: str, stage: str, reason: str) -> None:
    """Play every game of a submitted stage again, with the same submissions and seeds."""
    response = client.post(f"{get_stage_path(competition, stage)}/regrade", reason=reason)
    click.echo(f"Regrading. Follow it with: bidhall admin standings {competition} {response['name']}")


def _register_state_command(name: str, description: str) -> None:
    @click.argument("competition")
    @click.argument("stage")
    @reason_option
    @confirm_option
    def set_stage_state(client: "Client", competition: str, stage: str, reason: str) -> None:
        response = client.post(f"{get_stage_path(competition, stage)}/{name}", reason=reason)
        click.echo(f"{response['name']} is {response['state']}. {response['notice'] or ''}".rstrip())

    set_stage_state.__doc__ = description
    register_command(name)(set_stage_state)


for _name, _description in _STATE_COMMANDS.items():
    _register_state_command(_name, _description)


def _print_outlook(client: "Client", stage_path: str) -> None:
    outlook = client.get(f"{stage_path}/outlook")
    game_minutes, stage_minutes = outlook["longest_game_seconds"] / 60, outlook["longest_stage_seconds"] / 60
    click.echo(f"{outlook['teams']} teams play {outlook['games']} games.")
    click.echo(
        f"If every agent uses all its time, a game takes {game_minutes:.1f} minutes "
        f"and the stage {stage_minutes:.0f}."
    )
    missing = outlook["missing"]
    suffix = f" and {len(missing) - _MAX_LISTED_TEAMS} more" if len(missing) > _MAX_LISTED_TEAMS else ""
    names = strip_control_characters(", ".join(missing[:_MAX_LISTED_TEAMS])) or "none"
    label = "Submitted" if client.get(stage_path)["agents"] == "submitted" else "Connected"
    click.echo(f"{label}: {len(outlook['connected'])}. Missing: {names}{suffix}.")
    for note in outlook["notes"]:
        click.echo(note)
