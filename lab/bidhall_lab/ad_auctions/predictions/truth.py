"""A record's hidden state in the units that estimators use, and the observations of each seat."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from bidhall_agents.ad_auctions.estimators import Observation, Observer
from bidhall_agents.ad_auctions.estimators.prices import compute_slot_prices
from bidhall_agents.ad_auctions.value import Floats
from bidhall_games import Record
from bidhall_games.ad_auctions import seat_views
from bidhall_games.ad_auctions.ground_truth import GroundTruth
from bidhall_lab.ad_auctions import GAME
from bidhall_lab.arena import PathName
from bidhall_lab.errors import LabError
from bidhall_lab.records import find_record_files

RecordSource = Record | PathName


def find_records(sources: Sequence[RecordSource]) -> list[Record | Path]:
    """Return the records in `sources`, followed by the record files at or under its paths."""
    if isinstance(sources, str | Path | Record):
        sources = [sources]
    records = [source for source in sources if isinstance(source, Record)]
    return [
        *records,
        *find_record_files(Path(source) for source in sources if not isinstance(source, Record)),
    ]


class EstimationTruth(GroundTruth):
    """The ground truth of `source`, a record or its file. Raises `LabError` for a record of another game."""

    def __init__(self, source: Record | Path) -> None:
        self.record = source if isinstance(source, Record) else Record.load(source)
        if self.record.game != GAME:
            raise LabError(f"{source} is a record of {self.record.game}; expected {GAME}")
        super().__init__(self.record)
        self._views = seat_views(self.record)
        self.setups = [setup for setup, _ in self._views]

    def get_bids(self, seat: int, day: int | slice = slice(None)) -> Floats:
        """Return every seat's bids on `day`, each as the bid of `seat` that would tie with it."""
        return np.asarray(self.scores[day] / self.weights[:, seat, None])

    def get_reserves(self, seat: int) -> Floats:
        """Return the minimum bid with which `seat` is shown, by query."""
        return np.asarray(self.regular_reserves / self.weights[:, seat])

    def get_prices(self, seat: int, day: int) -> Floats:
        """Return the minimum bid with which `seat` wins each slot on `day`, by query and slot."""
        return compute_slot_prices(self.setups[seat], self.get_bids(seat, day), self.get_reserves(seat))

    def iter_observations(self, seat: int) -> Iterator[Observation]:
        """Yield each day's observation, as an `Observer` in `seat` would have produced it."""
        setup, reports = self._views[seat]
        observer = Observer(setup)
        for report, bundles in zip(reports, self.record.actions(), strict=True):
            if seat in bundles:
                observer.sent(report.day, bundles[seat])
            yield observer.read(report)
