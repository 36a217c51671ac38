"""The tools of `bidhall lab` that play any game."""

from collections.abc import Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import click

import bidhall_lab
from bidhall_lab.commands.experiment import experiment
from bidhall_lab.commands.options import ArenaOptions, add_arena_options, add_games_option

if TYPE_CHECKING:
    from bidhall.loader import AgentSpec
    from bidhall_lab.reports import Report


def _check_imports(agents: Sequence[str], options: dict[str, Any]) -> "list[AgentSpec]":
    """Call `check_agent_imports` before the arena is created, since inferring the game imports `agents`."""
    from bidhall_lab.unloadable import check_agent_imports

    return check_agent_imports(agents, options["workers"])


@click.command()
@click.argument("agents", nargs=-1, required=True, metavar="AGENT...")
@add_games_option(100, "Games for each agent.")
@click.option("--learn", is_flag=True, help="Each agent keeps its memory from game to game.")
@click.option("--both-sides", is_flag=True, help="Play every game again from each other seat.")
@add_arena_options
@experiment
def tournament(agents: tuple[str, ...], arena: ArenaOptions, **options: Any) -> "Report":
    """Rank agents over a balanced schedule, as a server's stage does."""
    specs = _check_imports(agents, options)
    return bidhall_lab.tournament(arena.create_arena(*specs), specs, **options)


@click.command()
@click.argument("a")
@click.argument("b")
@add_games_option(200, "Games for each of the two.", minimum=2)
@click.option("--stop-early", is_flag=True, help="Stop as soon as the difference is significant.")
@add_arena_options
@experiment
def compare(a: str, b: str, arena: ArenaOptions, **options: Any) -> "Report":
    """Test whether agent A is better than B, on the same seats, seeds and opponents."""
    spec_a, spec_b = _check_imports([a, b], options)
    return bidhall_lab.compare(arena.create_arena(spec_a, spec_b), spec_a, spec_b, **options)


def _parse_ranges(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, Any]:
    ranges = {}
    for text in texts:
        name, _, bounds = text.partition("=")
        try:
            low, high = map(float, bounds.split(":"))
        except ValueError:
            raise click.BadParameter(f"expected NAME=LOW:HIGH, as in alpha=0.1:0.6, not {text!r}") from None
        ranges[name.strip()] = (low, high)
    return ranges


@click.command(context_settings={"show_default": True})
@click.argument("agent")
@click.option("--method", type=click.Choice(["cma", "genetic"]), default="cma", help="The optimizer.")
@click.option("--generations", type=click.IntRange(1), default=30, metavar="N", help="Generations to run.")
@click.option("--population", type=click.IntRange(4), default=16, metavar="N", help="Generation size.")
@add_games_option(8, "Games for each agent of a generation.")
@click.option("--fresh-games", type=click.IntRange(2), default=200, metavar="N", help="Evaluation games.")
@click.option(
    "--range",
    "ranges",
    multiple=True,
    callback=_parse_ranges,
    metavar="NAME=LOW:HIGH",
    help="A search range.",
)
@click.option("--versus", multiple=True, metavar="AGENT", help="Also score this agent on the fresh seeds.")
@add_arena_options
@experiment
def tune(agent: str, arena: ArenaOptions, **options: Any) -> "Report":
    """Search an agent's parameters. Those that AGENT sets, as in starter,pace=1.2, stay fixed."""
    (spec,) = _check_imports([agent], options)
    return bidhall_lab.tune(arena.create_arena(spec), spec, **options)


def _parse_variations(context: click.Context, option: click.Parameter, text: str | None) -> list[str]:
    """Return the parameter suffixes, such as `,alpha=0.1`, that the `--vary` value `text` specifies."""
    if text is None:
        return [""]
    name, _, value_text = text.partition("=")
    values: list[Any] = value_text.split(",")
    try:
        if ":" in value_text:
            low, high, step = map(Decimal, value_text.split(":"))
            # The limit bounds memory. It exceeds the maximum number of strategies, which is checked later.
            values = [f"{low + index * step:f}" for index in range(min(int((high - low) / step) + 1, 1000))]
    except (ValueError, ArithmeticError):
        values = []
    if not (value_text and values):
        raise click.BadParameter(
            f"expected a range or a list, as in alpha=0.1:1.0:0.1 or alpha=0.2,0.3, not {text!r}"
        )
    return [f",{name}={value}" for value in values]


@click.command()
@click.argument("agents", nargs=-1, required=True, metavar="AGENT...")
@click.option(
    "--vary",
    callback=_parse_variations,
    metavar="NAME=LOW:HIGH:STEP",
    help="A strategy for each value of NAME.",
)
@add_games_option(100, "Games for each strategy against each.", minimum=2)
@add_arena_options
@experiment
def equilibrium(agents: tuple[str, ...], vary: list[str], arena: ArenaOptions, **options: Any) -> "Report":
    """Find the symmetric equilibria: strategies from which no seat gains by deviating."""
    if arena.house:
        raise click.UsageError("the strategies fill every seat, so --house cannot be used")
    strategies = _check_imports([agent + suffix for agent in agents for suffix in vary], options)
    return bidhall_lab.equilibrium(arena.create_arena(*strategies), strategies, **options)
