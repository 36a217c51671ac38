"""Generating hard auctions, by searching over specs with the forecast instead of running solvers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bidhall_lab.errors import LabError
from bidhall_lab.winner_determination.sampling import sample_spec
from bidhall_theory.winner_determination.forecast import Forecast
from bidhall_theory.winner_determination.generation import AuctionSpec

CANDIDATE_COUNT = 48


@dataclass(frozen=True)
class HardnessTuner:
    """Finds auctions of one size that maximize the fastest solver's time, as predicted by `forecast`."""

    good_count: int
    bid_count: int
    forecast: Forecast

    def find_hardest_spec(self, families: Sequence[str], seed: int) -> AuctionSpec:
        """Return the hardest candidate. Raise `LabError` if none has `bid_count` non-dominated bids.

        Half of the candidates are sampled from `families`, and the rest are mutations of the best so far.
        """
        rng = np.random.default_rng(seed)
        best_spec, max_seconds = None, -math.inf
        for index in range(CANDIDATE_COUNT):
            if best_spec is None or index < CANDIDATE_COUNT / 2:
                spec = sample_spec(families[index % len(families)], rng, self.good_count, self.bid_count)
            else:
                spec = sample_spec(best_spec.family, rng, self.good_count, self.bid_count)
                inherited = {
                    name: value for name, value in best_spec.parameters.items() if rng.random() < 0.5
                }
                spec = spec._replace(parameters={**spec.parameters, **inherited})
            auction = spec.generate_auction()
            if len(auction.bids) != self.bid_count:
                continue
            if (seconds := min(self.forecast.seconds(auction).values())) > max_seconds:
                best_spec, max_seconds = spec, seconds
        if best_spec is None:
            raise LabError(
                f"{' or '.join(families)} produced no auction of {self.bid_count:,} non-dominated bids "
                f"on {self.good_count} goods; lower bids or raise goods"
            )
        return best_spec

    def __call__(self, job: tuple[Sequence[str], int]) -> AuctionSpec:
        """Run `find_hardest_spec` as a worker job. `job` holds the families and the seed."""
        return self.find_hardest_spec(*job)
