"""`bidhall lab train`."""

from pathlib import Path

import click

from bidhall_lab.output import prepare_output_path

DEFAULT_GAME_COUNTS = {"champion": 245_760, "genetic": 1600, "neural": 600, "q-learning": 600, "sarsa": 600}
"""The number of games on which each bundled file was trained."""


@click.command()
@click.argument("agent", type=click.Choice(list(DEFAULT_GAME_COUNTS)))
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--games", type=click.IntRange(1), metavar="N", help="[default: as for the bundled file]")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=100, metavar="S", show_default=True)
@click.option(
    "--workers", type=click.IntRange(0), metavar="N", help="Worker processes.  [default: one per core]"
)
def train(agent: str, file: Path, games: int | None, seed: int, workers: int | None) -> None:
    """Train an ad-auctions agent from a random start, and write its weights to FILE."""
    from bidhall_lab.ad_auctions.training import champion, genetic, reinforcement
    from bidhall_lab.ad_auctions.training.run import TrainingRun
    from bidhall_workers import Workers

    games = games or DEFAULT_GAME_COUNTS[agent]
    # Agents read the weights during training, so they go to a temporary file until it succeeds.
    temp_file = file.resolve().with_name(f"{file.name}.draft")
    with prepare_output_path(file):
        temp_file.touch()
    try:
        with Workers(workers, progress=True) as pool:
            run = TrainingRun(seed, pool, temp_file)
            if agent == "champion":
                summaries = champion.train_champion(run, games)
            elif agent == "genetic":
                summaries = genetic.train_genes(run, games)
            elif agent == "neural":
                summaries = reinforcement.train_network(run, games)
            else:
                summaries = reinforcement.train_table(run, games, agent)
            for summary in summaries:
                click.echo(f"After {run.game_count:,} games: {summary}")
        temp_file.replace(file)
    finally:
        temp_file.unlink(missing_ok=True)
    hint = "" if agent == "genetic" else f" Play it with: bidhall play {agent},weights={file}"
    click.echo(f"Wrote {file}.{hint}")
