"""The state of a training run that every training method uses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from bidhall_agents.ad_auctions.trained import Arrays
from bidhall_lab.errors import LabError
from bidhall_workers import Failure, Workers

JobT = TypeVar("JobT")
ResultT = TypeVar("ResultT")


@dataclass
class TrainingRun:
    """Runs jobs on `workers`, counts their games, and saves the weights."""

    seed: int
    workers: Workers
    output_path: Path
    """The file from which the agents in training load the current weights."""
    game_count: int = 0
    """The number of games played so far."""

    def save_weights(self, arrays: Arrays) -> None:
        """Write `arrays` to `output_path`."""
        with self.output_path.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, **arrays)

    def run_jobs(
        self, function: Callable[[JobT], list[ResultT]], jobs: Sequence[JobT], games_per_job: int = 1
    ) -> list[ResultT]:
        """Return the concatenated results of `function` on `jobs`. Raise `LabError` if a job fails."""
        results = []
        for outcome in self.workers.map(function, jobs):
            self.game_count += games_per_job
            if isinstance(outcome, Failure):
                raise LabError(f"training game {self.game_count:,} failed: {outcome.cause}")
            results += outcome
        return results
