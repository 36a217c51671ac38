"""Training `genetic` with the lab's genetic algorithm, from random chromosomes."""

import json
from collections.abc import Iterator

from bidhall_lab.ad_auctions import GAME
from bidhall_lab.ad_auctions.training.run import TrainingRun
from bidhall_lab.arena import Arena
from bidhall_lab.tuning import tune

HOUSE = ("starter", "shade", "equate-roi", "equate-margin", "risk-adaptive")
POPULATION, GAMES_PER_CANDIDATE = 16, 4


def train_genes(run: TrainingRun, game_count: int) -> Iterator[str]:
    """Evolve the genes for about `game_count` games, and write the best to `run`. Yield a summary."""
    generations = max(game_count // (POPULATION * GAMES_PER_CANDIDATE), 1)
    tuning = tune(
        Arena(GAME, house=HOUSE),
        "genetic",
        method="genetic",
        generations=generations,
        population=POPULATION,
        games=GAMES_PER_CANDIDATE,
        fresh_games=2 * generations,
        seed=run.seed,
        workers=run.workers,
    )
    run.game_count = generations * POPULATION * GAMES_PER_CANDIDATE
    run.output_path.write_text(json.dumps(dict(tuning.winner.values), indent=2) + "\n", encoding="utf-8")
    yield f"mean profit {tuning.score.mean:,.0f} on held-out seeds, by {tuning.winner.name}"
