"""The charts of a pacing replay."""

from bidhall_games.charts import Chart, Section, Series, Sheet


def _build_seat_series(column: str) -> Series:
    return Series("slots", "slot", column, by="seat")


BUDGET = Section(
    "Budget and traffic",
    (
        Chart(
            "Budget left",
            (
                _build_seat_series("budget_left"),
                Series("market", "slot", "budget_left", "dashed", label="proportional to actual traffic"),
                Series("usual", "slot", "budget_left", "dashed", label="proportional to typical traffic"),
            ),
            "slot",
            "budget left",
            "A campaign whose line is below the actual traffic's line is spending too early.",
        ),
        Chart(
            "Traffic and impressions",
            (
                Series("market", "slot", "auctions", "area", label="the day's auctions"),
                Series("usual", "slot", "auctions", "dashed", label="a typical day's"),
                _build_seat_series("impressions"),
            ),
            "slot",
            "auctions, and impressions won",
        ),
    ),
)

BIDDING = Section(
    "Bidding",
    (
        Chart(
            "Bid",
            (
                Series("slots", "slot", "bid", "step", "seat"),
                Series("market", "slot", "best_bid", "dashed", label="offline optimum, no rivals"),
            ),
            "slot",
            "bid per expected click",
            "Without rivals, a constant bid is optimal. Rivals raise the optimal bid.",
        ),
        Chart(
            "Pacing rate",
            (Series("slots", "slot", "rate", "step", "seat"),),
            "slot",
            "pacing rate",
            lanes=True,
        ),
        Chart(
            "The outside market's price",
            (Series("market", "slot", "mean_price", label="mean price"),),
            "slot",
            "mean price of an impression",
        ),
    ),
)

CLICKS = Section(
    "Clicks",
    (
        Chart(
            "Cumulative clicks",
            (
                Series("slots", "slot", "total_clicks", "step", "seat"),
                Series("slots", "slot", "total_expected_clicks", "dashed", "seat", "expected"),
            ),
            "slot",
            "clicks",
            "The dashed lines are expected clicks. The difference from actual clicks is sampling noise.",
        ),
        Chart(
            "Cost per expected click",
            (_build_seat_series("cost_per_expected_click"),),
            "slot",
            "cost per expected click",
        ),
        Sheet("campaigns"),
        Sheet(
            "hindsight",
            "The bound is the most expected clicks that the budget could buy, with no rivals and the day "
            "known. Straying is the largest difference between the remaining fractions of the budget and of "
            "the traffic.",
        ),
        Sheet("instance", "These values were hidden from every seat."),
    ),
)

SECTIONS = (BUDGET, BIDDING, CLICKS)
