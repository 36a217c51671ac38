"""The charts of an auction-design replay."""

from bidhall_games.charts import Chart, Section, Series, Sheet

SHARE_LABEL = "share of optimal revenue"

SCORES = Section(
    "Scores",
    (
        Chart("Running mean", (Series("answers", "round", "mean_score", by="seat"),), "round", SHARE_LABEL),
        Chart(
            "By number of samples",
            (Series("sizes", "samples", "score", "bars", "seat"),),
            "samples per bidder",
            SHARE_LABEL,
        ),
        Chart("Each round", (Series("answers", "round", "score", "points", "seat"),), "round", SHARE_LABEL),
        Sheet("markets", "Second price is the score of a second-price auction with no reserve."),
    ),
)

BIDDERS = Section(
    "Each bidder",
    (
        Chart(
            "Revenue curve",
            (
                Series("truth", "chance", "revenue", label="true"),
                Series("truth", "chance", "ironed", "dashed", label="ironed"),
                Series("samples", "chance", "revenue", "points", label="empirical"),
                Series("reserves", "chance", "revenue", "crosses", "seat", "reserve"),
            ),
            "sale probability",
            "price × sale probability",
            "Prices increase to the left. The optimal reserve is at the peak of the true curve.",
        ),
        Chart(
            "Win probability",
            (
                Series("winning", "value", "winning", by="seat"),
                Series("truth", "value", "best_winning", "dashed", label="Myerson's auction"),
            ),
            "the bidder's value",
            "win probability",
            "Myerson's line is flat in an ironed interval, where a higher bid should not win more often.",
        ),
        Sheet("bidders"),
    ),
    choose="case",
)

SECTIONS = (SCORES, BIDDERS)
