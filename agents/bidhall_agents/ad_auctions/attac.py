"""ATTac: predict the price of every slot, choose the best slots at those prices, and bid for them."""

import numpy as np

from bidhall import parameter
from bidhall.ad_auctions import Agent, Bid, BidBundle, Setup, Turn
from bidhall_agents.ad_auctions import estimators
from bidhall_agents.ad_auctions.estimators.parameters import get_no_sale_probabilities
from bidhall_agents.ad_auctions.estimators.population import count_searches
from bidhall_agents.ad_auctions.planners import Menu
from bidhall_agents.ad_auctions.tactex import SingleDay
from bidhall_agents.ad_auctions.value import ClickValues, Floats


class Attac(Agent):
    """Chooses the slots that fill its capacity most cheaply at the predicted prices, and bids for them."""

    predictor = parameter("learned", choices=list(estimators.PREDICTORS))
    pace = parameter(1.25, 0.8, 2.5)
    """The sales target over a capacity window, as a multiple of capacity."""
    redress = parameter(0.4, 0.0, 1.0)
    """The share of the earlier days' shortfall or excess that today's target corrects."""
    discount = parameter(0.75, 0.3, 1.0)
    """The capacity discount at which slots are ranked."""
    markup = parameter(1.14, 0.9, 1.5)
    """The bid, as a multiple of its slot's predicted price."""
    slack = parameter(1.1, 0.8, 4.0)
    """A query's spend limit, as a multiple of its expected cost."""
    learning_rate = parameter(0.08, 0.0, 0.5)
    """The learning rate for the ratio of actual to planned demand."""
    noise = 0.0
    """The standard deviation of the log errors added to forecasts, for `bidhall lab predictions --noise`."""

    def start(self, setup: Setup) -> None:
        self.setup = setup
        self.observer = estimators.Observer(setup)
        self.prices = estimators.PREDICTORS[self.predictor](setup)
        self.users = estimators.NaiveUsers(setup)
        self.values = ClickValues(setup)
        self.window = estimators.CalibratedWindow(setup, self.learning_rate)
        self._rng = np.random.default_rng(setup.seed)
        _, continuations = estimators.NaiveParameters(setup).parameters()
        no_sale_probabilities = get_no_sale_probabilities(
            setup.rules, estimators.NaiveAdsAndLimits(setup).ads()
        )[:, :1]
        read_probabilities = (continuations[:, None] * no_sale_probabilities) ** np.arange(setup.rules.slots)
        self._click_rates = self.values.click_rate[:, None] * read_probabilities

    def act(self, turn: Turn) -> BidBundle:
        day, window = turn.day, self.window
        if turn.report is not None:
            window.observe(turn.report)
            self.prices.observe(self.observer.read(turn.report))
        click_errors, price_errors, conversion_errors = estimators.forecast_errors(self._rng, self.noise)
        prices = self.prices.prices(day) * price_errors
        clicks = count_searches(self.users.users(day)).sum(axis=1)[:, None] * self._click_rates * click_errors
        demand = clicks * self.values.compute_conversion()[:, None] * conversion_errors
        menu = Menu(
            *map(_add_no_bid_option, (demand, demand * self.values.revenue[:, None], clicks * prices))
        )
        even_target = self.pace * window.capacity / window.days
        target = window.plan_demand(
            day, even_target + self.redress * (window.compute_target(day, self.pace) - even_target)
        )
        choices, portions = SingleDay(menu, self.discount).allocate_demand(target)
        rows = np.arange(len(choices))
        window.set_expected_demand(day, float(menu.demand[rows, choices] @ portions))

        # A query outside the plan still buys one click in the last slot, to keep its prices current.
        bids = self.markup * prices[rows, choices - 1]
        limits = self.slack * menu.cost[rows, choices] * portions + bids + 0.01
        offers = map(Bid, bids.tolist(), self.values.ads, limits.tolist())
        bundle = BidBundle(dict(zip(self.setup.queries, offers, strict=True)))
        self.observer.sent(day, bundle)
        return bundle


def _add_no_bid_option(by_slot: Floats) -> Floats:
    return np.hstack([np.zeros((len(by_slot), 1)), by_slot])
