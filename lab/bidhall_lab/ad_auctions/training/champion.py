"""Training the champion.

The model-based opponents are slow, so each game is played once and stored. The champion then replays it many
times, from any seat. Each round adds new games, which include the champion from the second round.
"""

import math
import random
from collections import defaultdict
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from bidhall import load_agent
from bidhall_lab.ad_auctions import GAME
from bidhall_lab.ad_auctions.training.fields import sample_modified_game, sample_standard_game
from bidhall_lab.ad_auctions.training.optimizer import SoapOptimizer
from bidhall_lab.ad_auctions.training.run import TrainingRun
from bidhall_lab.errors import LabError
from bidhall_lab.fixtures import derive_game_seed


class TrainingRound(NamedTuple):
    """The numbers of new games and of gradient steps in one round. They are scaled by `--games`."""

    standard_games: int
    modified_games: int
    steps: int


ROUNDS = TrainingRound(1200, 160, 1000), TrainingRound(1200, 0, 2800)
JOBS_PER_STEP, BATCH_SIZE = 2, 32
"""The number of jobs in a gradient step, and the number of replayed games in each job."""
FULL_GAME_COUNT = sum(
    training_round.standard_games
    + training_round.modified_games
    + training_round.steps * JOBS_PER_STEP * BATCH_SIZE
    for training_round in ROUNDS
)
LEARNING_RATE, WARM_UP_STEPS = 0.007, 20
INITIAL_BANDWIDTH, FINAL_BANDWIDTH = 0.13, 0.03
"""The smoothing starts wide, so that a bid has a gradient even when it is far from a reserve or a rival."""
PROGRESS_REPORT_COUNT = 20


def train_champion(run: TrainingRun, game_count: int) -> Iterator[str]:
    """Train on about `game_count` games, saving the weights to `run`. Yield progress messages."""
    if not find_spec("torch"):
        raise LabError("training the champion needs PyTorch: pip install 'bidhall[train]'")
    rounds = [
        TrainingRound(*(math.ceil(count * game_count / FULL_GAME_COUNT) for count in training_round))
        for training_round in ROUNDS
    ]
    trainer = _Trainer(run, sum(training_round.steps for training_round in rounds))
    job_count = sum(
        training_round.standard_games + training_round.modified_games + training_round.steps * JOBS_PER_STEP
        for training_round in rounds
    )
    with (
        TemporaryDirectory(prefix="bidhall-") as directory,
        run.workers.track_progress("Training", job_count),
    ):
        for training_round in rounds:
            trainer.play_new_games(training_round, Path(directory))
            yield from trainer.run_steps(training_round.steps)


class _Trainer:
    def __init__(self, run: TrainingRun, step_count: int) -> None:
        self._run, self._step_count, self._step = run, step_count, 0
        self._rng = random.Random(run.seed)
        self._optimizer = SoapOptimizer(np.random.default_rng(run.seed))
        self._shapes: list[tuple[int, ...]] = []
        self._files_by_shape: dict[tuple[int, ...], list[Path]] = defaultdict(list)

    def play_new_games(self, training_round: TrainingRound, directory: Path) -> None:
        from bidhall_lab.ad_auctions.training.rollout import play_and_store

        run, first_index = self._run, len(self._shapes)
        champion = (
            [load_agent(GAME, "champion").copy_with_values({"weights": str(run.output_path)})]
            if first_index
            else []
        )
        seeds = [
            derive_game_seed(run.seed, first_index + index)
            for index in range(training_round.standard_games + training_round.modified_games)
        ]
        games = [sample_standard_game(seed, champion) for seed in seeds[: training_round.standard_games]]
        games += map(sample_modified_game, seeds[training_round.standard_games :])
        jobs = [(game, directory / str(game.seed)) for game in games]
        for (_, file), shape in zip(jobs, run.run_jobs(play_and_store, jobs), strict=True):
            self._shapes.append(shape)
            self._files_by_shape[shape].append(file)

    def run_steps(self, step_count: int) -> Iterator[str]:
        from bidhall_lab.ad_auctions.training.rollout import RolloutJob, compute_gradient

        profits: list[float] = []
        for steps_left in reversed(range(step_count)):
            remaining_share = 1 - self._step / self._step_count
            weights = self._optimizer.get_weights()
            bandwidth = FINAL_BANDWIDTH + (INITIAL_BANDWIDTH - FINAL_BANDWIDTH) * remaining_share**4
            jobs = [
                RolloutJob(weights, *self._sample_batch(), bandwidth, self._rng.getrandbits(64))
                for _ in range(JOBS_PER_STEP)
            ]
            gradients, job_profits = zip(*self._run.run_jobs(compute_gradient, jobs, BATCH_SIZE), strict=True)
            self._step += 1
            self._optimizer.apply_gradients(
                list(gradients), LEARNING_RATE * min(self._step / WARM_UP_STEPS, remaining_share)
            )
            profits += job_profits
            if steps_left % math.ceil(self._step_count / PROGRESS_REPORT_COUNT) == 0:
                self._run.save_weights(
                    {k: v.astype(np.float16) for k, v in self._optimizer.get_weights().items()}
                )
                yield f"mean profit {np.mean(profits):,.0f}"
                profits = []

    def _sample_batch(self) -> tuple[list[Path], list[int]]:
        """Return the files of some games with one batch shape, and the champion's seat in each."""
        seat_count, *_ = shape = self._rng.choice(self._shapes)
        return self._rng.choices(self._files_by_shape[shape], k=BATCH_SIZE), self._rng.choices(
            range(seat_count), k=BATCH_SIZE
        )
