"""The hardness study's results, as tables, JSON and CSV rows."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import median
from typing import Any

import numpy as np

from bidhall_games.tables import Table
from bidhall_lab.reports import Report, build_table
from bidhall_lab.winner_determination.analysis import HardnessAnalysis, Row
from bidhall_lab.winner_determination.plots import plot_study
from bidhall_theory.winner_determination.solvers import EXACT_SOLVERS
from bidhall_workers import Failure


class HardnessReport(Report):
    """The results, in CPU seconds. `forecast` is the fitted model, which can be saved or given to `solve`."""

    def __init__(
        self,
        analysis: HardnessAnalysis,
        solver: str,
        tuned_size: tuple[int, int],
        seconds_by_method: Mapping[str, Sequence[float]],
        failed_jobs: Sequence[tuple[object, Failure]],
    ) -> None:
        super().__init__()
        self.analysis, self.solver, self.tuned_size = analysis, solver, tuned_size
        self.seconds_by_method = {method: times for method, times in seconds_by_method.items() if times}
        self.failed_jobs = failed_jobs
        self.forecast = analysis.forecast
        self.subsets = analysis.select_subsets(solver)

    def data(self) -> dict[str, Any]:
        analysis = self.analysis
        feature_seconds = sum(auction.measurement.seconds for auction in analysis.auctions)
        return {
            "instances": len(analysis.auctions),
            "held_out": int(analysis.is_held_out.sum()),
            "cap": analysis.cap,
            "cpu_seconds": float(analysis.seconds.sum()) + feature_seconds,
            "shortest": float(analysis.seconds.min()),
            "longest": float(analysis.seconds.max()),
            "censored": int((analysis.seconds >= analysis.cap).sum()),
            "solver": self.solver,
            "families": [self._summarize_family(name) for name in dict.fromkeys(analysis.families.tolist())],
            "errors": analysis.evaluate_models(),
            "subsets": {model: [term._asdict() for term in terms] for model, terms in self.subsets.items()},
            "portfolio": analysis.evaluate_portfolio(),
            "tuning": [self._summarize_method(method) for method in self.seconds_by_method],
            "lost": [{"job": repr(job), "cause": failure.cause} for job, failure in self.failed_jobs],
        }

    def tables(self) -> list[Table]:
        data = self.data()
        good_count, bid_count = self.tuned_size
        rows_by_title = {
            "Median seconds to prove optimality": data["families"],
            "Held-out error in log10 seconds": data["errors"],
            **{
                f"Most predictive features for {self.solver}: {model}": [
                    term for term in terms if term["omission"] is not None
                ]
                for model, terms in data["subsets"].items()
            },
            "Solver selection on the held-out auctions": data["portfolio"],
            f"Portfolio time on generated auctions of {good_count} goods and {bid_count} bids": data[
                "tuning"
            ],
        }
        return [build_table(title, rows) for title, rows in rows_by_title.items() if rows]

    def get_conclusion(self) -> str:
        return (
            "{instances:,} auctions, {held_out:,} of them held out, took {cpu_seconds:,.0f} CPU seconds.\n"
            "Runs took from {shortest:.2g} to {longest:.2g} s. The {censored:,} that reached the cap count "
            "as {cap:g} s in means and medians."
        ).format_map(self.data())

    def list_warnings(self, options: Sequence[str] = ()) -> list[str]:
        if not self.failed_jobs:
            return []
        job, failure = self.failed_jobs[0]
        count = len(self.failed_jobs)
        return [f"Warning: {count:,} jobs failed and are excluded. The first was {job}: {failure.cause}"]

    def rows(self) -> Iterator[Row]:
        analysis = self.analysis
        for auction, is_held_out in zip(analysis.auctions, analysis.is_held_out, strict=True):
            spec, measurement = auction.spec, auction.measurement
            row: Row = spec._asdict() | {"bids": measurement.bid_count, "held_out": bool(is_held_out)}
            row["parameters"] = " ".join(f"{name}={value}" for name, value in spec.parameters.items())
            for solver, seconds in zip(EXACT_SOLVERS, auction.solver_seconds, strict=True):
                row |= {f"{solver} seconds": seconds, f"{solver} censored": seconds >= analysis.cap}
            yield row | {"feature seconds": measurement.seconds} | measurement.features

    def figure(self) -> Any:
        return plot_study(self.analysis, self.solver, self.subsets, self.seconds_by_method)

    def _summarize_family(self, family: str) -> Row:
        seconds = self.analysis.seconds[self.analysis.families == family]
        medians = dict(zip(EXACT_SOLVERS, np.median(seconds, axis=0).tolist(), strict=True))
        return {
            "family": family,
            "auctions": len(seconds),
            **medians,
            "cut_off": int((seconds >= self.analysis.cap).sum()),
        }

    def _summarize_method(self, method: str) -> Row:
        times = self.seconds_by_method[method]
        untuned_median = median(self.seconds_by_method.get("untuned", [0]))
        return {
            "generation": method,
            "auctions": len(times),
            "median_seconds": median(times),
            "ratio": median(times) / untuned_median if untuned_median else None,
            "cut_off": sum(seconds >= self.analysis.cap for seconds in times),
        }
