"""The charts of a replay."""

from bidhall_games.charts import Chart, Section, Series, Sheet

_UTILITY_COLUMNS = ("to_first", "to_second")

UTILITY_SPACE_CHART = Chart(
    "Offers in utility space",
    (
        Series("front", *_UTILITY_COLUMNS, label="Pareto front"),
        Series("offers", *_UTILITY_COLUMNS, "points", "seat"),
        Series("nash", *_UTILITY_COLUMNS, "crosses", label="Nash"),
        Series("deal", *_UTILITY_COLUMNS, "crosses", label="the deal"),
    ),
    "utility to the first side",
    "utility to the second side",
    "Both sides could improve on a deal below the front. The Nash point maximizes the product of gains.",
)

SECTIONS = (
    Section(
        "The negotiation",
        (
            UTILITY_SPACE_CHART,
            Chart(
                "Concessions",
                (Series("turns", "turn", "offered_utility", "points", "seat"),),
                "turn",
                "own utility",
                "The utility of each offer to the seat that made it.",
            ),
            Chart(
                "Offers received",
                (Series("turns", "turn", "received_utility", "points", "seat"),),
                "turn",
                "own utility",
                "A point above a seat's last one is a better offer that it rejected.",
            ),
            Sheet("ending", "The seat is the one that had the last turn."),
            Sheet("sides"),
            Sheet("points"),
        ),
    ),
    Section(
        "Preferences",
        (
            Chart(
                "Weighted utility of each value",
                (Series("preferences", "value", "worth", "bars", "seat"),),
                "value",
                "weight × utility",
            ),
        ),
        choose="issue",
    ),
)
