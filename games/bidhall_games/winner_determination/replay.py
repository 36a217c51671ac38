"""The charts of a replay."""

from bidhall_games.charts import Chart, Section, Series, Sheet

SECTIONS = (
    Section(
        "Scores",
        (
            Chart(
                "Running mean",
                (Series("answers", "round", "mean_score", by="seat"),),
                "round",
                "share of bound",
            ),
            Chart(
                "Score by round",
                (Series("answers", "round", "score", "bars", "seat"),),
                "round",
                "share of bound",
                "The LP bound accepts bids fractionally, so even an optimal allocation often scores below 1.",
            ),
            Sheet("auctions"),
        ),
    ),
    Section(
        "Winning bids",
        (
            Chart(
                "Accepted bids by seat",
                (Series("winners", "size", "price", "points", "seat"),),
                "goods in the bid",
                "price",
                lanes=True,
            ),
            Sheet("winners"),
        ),
        choose="round",
    ),
)
