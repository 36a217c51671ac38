"""TacTex, the winner of 2009 and 2010: estimate the hidden state, then optimise against the estimates."""

import numpy as np

from bidhall import parameter
from bidhall.ad_auctions import Agent, Bid, BidBundle, Report, Setup, Turn
from bidhall_agents.ad_auctions import estimators
from bidhall_agents.ad_auctions.tactex.days import MultiDay, SingleDay
from bidhall_agents.ad_auctions.tactex.queries import QueryAnalyser, QueryOptions

BID_ESTIMATORS: dict[str, type[estimators.BidEstimator]] = {
    "both": estimators.AveragedBids,
    "grid": estimators.GridBids,
    "particles": estimators.ParticleBids,
    "naive": estimators.NaiveBids,
}


class TacTex(Agent):
    """Plans its sales over the coming days, and allocates today's to the most profitable queries."""

    horizon = parameter(12, 1, 30)
    """The number of days that the multi-day optimiser plans."""
    discount = parameter(0.83, 0.3, 1.0)
    """The capacity discount at which options are ranked."""
    slack = parameter(1.45, 0.8, 4.0)
    """The spend limit of a query that should run all day, as a multiple of its expected cost."""
    total_slack = parameter(1.5, 0.8, 3.0)
    """The total spend limit, as a multiple of the expected total cost."""
    probe_clicks = parameter(1.0, 0.0, 6.0)
    """The number of clicks to buy on a query outside the plan, to observe its prices."""
    probe_spread = parameter(0.12, 0.0, 0.5)
    boldness = parameter(1.04, 0.9, 1.3)
    """A multiplier for every bid."""
    learning_rate = parameter(0.1, 0.0, 0.5)
    """The learning rate for the ratio of actual to planned demand."""

    # Ablation switches: each disables one component, or replaces it with the naive estimator.
    bids = parameter("both", choices=list(BID_ESTIMATORS))
    users = True
    rival_limits = True
    rival_ads = True
    parameters = True
    targeted = True
    limits = True
    multi_day = True
    priors = "preset"
    """`preset` for the bundled priors of the game's preset, or any argument of `load_priors`."""
    noise = 0.0
    """The standard deviation of the log errors added to forecasts, for `bidhall lab predictions --noise`."""

    def start(self, setup: Setup) -> None:
        self.setup = setup
        self.beliefs = self.make_beliefs(setup)
        self.analyser = QueryAnalyser(
            self.beliefs, targeted=self.targeted, slack=self.slack if self.limits else 1e3, noise=self.noise
        )
        self.window = estimators.CalibratedWindow(setup, self.learning_rate)
        self.planner = MultiDay(self.window, setup.days, self.horizon)
        self._rng = np.random.default_rng([setup.seed, 1])
        self._smoothed_demand = np.ones(len(setup.queries))

    def make_beliefs(self, setup: Setup) -> estimators.Beliefs:
        """Return the estimators for `setup`. Override this method to play with your own estimator."""
        return estimators.Beliefs(
            setup,
            None if self.priors == "preset" else estimators.load_priors(self.priors),
            users=estimators.ParticleUsers if self.users else estimators.NaiveUsers,
            bids=BID_ESTIMATORS[self.bids],
            limits=estimators.RecentLimits if self.rival_limits else estimators.NaiveAdsAndLimits,
            ads=estimators.CountedAds if self.rival_ads else estimators.NaiveAdsAndLimits,
            parameters=estimators.GridParameters if self.parameters else estimators.NaiveParameters,
        )

    def act(self, turn: Turn) -> BidBundle:
        self.observe_report(turn.report)
        bundle = self.choose_bundle(turn.day, self.analyser.compute_options(turn.day))
        self.beliefs.observer.sent(turn.day, bundle)
        return bundle

    def observe_report(self, report: Report | None) -> None:
        """Update the sales window and the estimators from `report`, if it is not None."""
        if report is not None:
            self.window.observe(report)
            self.beliefs.read(report)

    def choose_bundle(self, day: int, options: QueryOptions) -> BidBundle:
        """Return the bundle for `day`, chosen from `options`."""
        menu, rows = options.menu, np.arange(len(self.setup.queries))
        single_day = SingleDay(menu, self.discount)
        choices, portions = single_day.allocate_demand(
            self.window.plan_demand(day, self._compute_sales_target(day, single_day))
        )
        demand, cost = menu.demand[rows, choices] * portions, menu.cost[rows, choices] * portions
        self._smoothed_demand += 0.2 * (demand - self._smoothed_demand)
        budgets = options.budgets[rows, choices] * portions
        bids = options.bids[rows, choices] * self.boldness

        probed = (choices == 0) & (self.probe_clicks > 0)
        probes = self._choose_probes(options)
        clicks = options.clicks[rows, probes] + 1e-9
        probe_portions = probed * np.minimum(self.probe_clicks / clicks, 1)
        demand += probe_portions * menu.demand[rows, probes]
        probe_bids = options.bids[rows, probes] * np.exp(self._rng.normal(0, self.probe_spread, len(rows)))
        bids = np.where(probed, probe_bids, bids)
        budgets = np.where(probed, (self.probe_clicks - 0.9) * bids, budgets).clip(min=0.01)

        self.window.set_expected_demand(day, demand.sum())
        # A seat drops out once its bid reaches its remaining budget, so the limit includes one more bid.
        limits = budgets + bids
        total_limit = self.total_slack * cost.sum() + (probed * (budgets + bids)).sum() + bids.max()
        offers = map(Bid, bids.tolist(), options.ads, limits.tolist())
        return BidBundle(
            dict(zip(self.setup.queries, offers, strict=True)), total_limit if self.limits else None
        )

    def _compute_sales_target(self, day: int, single_day: SingleDay) -> float:
        if not self.multi_day:
            return self.window.compute_target(day, 1.25)
        market_sizes = self.analyser.forecast_market_sizes(self.planner.get_affected_days(day)[:6]) + 1
        growth = (
            market_sizes
            / market_sizes[0]
            @ (self._smoothed_demand + 1e-9)
            / (self._smoothed_demand + 1e-9).sum()
        )
        growth = np.pad(growth, (0, len(self.planner.get_affected_days(day)) - len(growth)), "edge")
        return self.planner.compute_target(day, single_day, self.window.ratio * growth)

    def _choose_probes(self, options: QueryOptions) -> np.ndarray:
        """Return each query's all-day option that has enough clicks and the most profit per sale."""
        menu = options.menu
        is_eligible = (options.clicks >= 0.05 * options.clicks.max(axis=1, keepdims=True)) & (
            options.shares == 1
        )
        return np.asarray(
            np.where(is_eligible, (menu.revenue - menu.cost) / (menu.demand + 1e-9), -np.inf).argmax(axis=1)
        )
