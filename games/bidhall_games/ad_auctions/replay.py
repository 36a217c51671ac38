"""The charts of a replay."""

from bidhall_games.charts import Chart, Section, Series, Sheet


def _create_line_chart(title: str, table: str, column: str, y_label: str, note: str = "") -> Chart:
    return Chart(title, (Series(table, "day", column, by="seat"),), "day", y_label, note)


def _create_area_chart(title: str, column: str, y_label: str, note: str = "", *extra_series: Series) -> Chart:
    series = (Series("accounts", "day", column, "area", "seat"), *extra_series)
    return Chart(title, series, "day", y_label, note, lanes=True)


def _create_sales_chart(title: str) -> Chart:
    capacity = Series("accounts", "day", "capacity", "dashed", "seat", "capacity")
    note = "The dashed line is the capacity. Each sale above it lowers the conversion rate."
    return _create_area_chart(title, "window_sales", "sales in the window", note, capacity)


PROFIT = Section(
    "Profit",
    (
        _create_line_chart("Profit so far", "accounts", "balance", "profit"),
        _create_area_chart("Profit each day", "profit", "profit"),
    ),
)

VERSUS = Section(
    "Beside the winner",
    (
        Sheet("advertisers"),
        Chart(
            "Profit by query",
            (Series("queries", "query", "profit", "bars", "seat"),),
            "query",
            "profit",
        ),
        Chart(
            "What was lost",
            (Series("losses", "cause", "lost", "bars", "seat"),),
            "cause",
            "money lost",
            "Overselling is the cost of the extra clicks that the capacity discount required. Unused "
            "capacity is valued at the seat's profit per sale. The loss on clicks is summed over the queries "
            "and days with a negative profit. The three overlap, and even a strong agent has some of each.",
        ),
        Chart(
            "Profit per sale",
            (Series("queries", "query", "profit_per_sale", "bars", "seat"),),
            "query",
            "profit per sale",
            "Capacity limits sales, so the queries with the highest profit per sale are the best use of it.",
        ),
        _create_sales_chart("Capacity use"),
    ),
    versus=True,
)

AUCTIONS = Section(
    "Auctions",
    (
        _create_line_chart("Bids", "days", "bid", "bid"),
        Chart(
            "Scores against the reserves",
            (
                Series("auctions", "day", "score", by="seat"),
                Series("reserves", "day", "regular_reserve", "dashed", label="regular reserve"),
                Series("reserves", "day", "promoted_reserve", "dashed", label="promoted reserve"),
            ),
            "day",
            "score",
            "Ads rank by score, which is the weighted bid. An ad below the regular reserve is not shown.",
        ),
        Chart(
            "Positions",
            (Series("days", "day", "position", by="seat"),),
            "day",
            "mean position",
            "A gap is a day on which the ad was not shown.",
            y_down=True,
        ),
        _create_line_chart("Price per click", "days", "price_per_click", "price"),
        Chart(
            "Spend limit cutoffs",
            (Series("auctions", "day", "cut_off_at", "points", "seat"),),
            "day",
            "share of the day's searches",
            "A point at 0.4 means that the seat reached a spend limit after 40% of the query's searches.",
        ),
        Chart(
            "Sampled positions in the reports",
            (Series("rivals", "day", "sampled_position", "points", "seat"),),
            "day",
            "mean position in the sample",
            y_down=True,
        ),
    ),
    choose="query",
    default="flat:tv",  # in many games no ad reaches the first query's reserve
)

CAPACITY = Section(
    "Capacity",
    (
        _create_sales_chart("Sales against capacity"),
        _create_area_chart(
            "Capacity discount",
            "discount",
            "discount at the day's end",
            "Conversion rates are multiplied by this: at 0.5, a sale takes about twice the clicks.",
        ),
    ),
)

USERS = Section(
    "Users",
    (
        Chart(
            "Searching users by state",
            (
                Series("users", "day", "IS", label="IS, gathering information"),
                *(Series("users", "day", f"F{level}", label=f"F{level}, shopping") for level in range(3)),
                Series("users", "day", "T", label="T, has bought"),
                Series("users", "day", "IS_at_burst", "crosses", label="burst"),
            ),
            "day",
            "users",
            "A burst moves users to IS on the next day. They then move on to F0, F1 and F2.",
        ),
    ),
    choose="product",
)

INSTANCE = Section(
    "The instance",
    (
        Sheet("announced", "Every seat received these values."),
        Sheet("advertisers", "Each seat received only its own row."),
        Chart(
            "Effects",
            (Series("effects", "query", "effect", "points", "seat"),),
            "query",
            "effect",
            "The probability that a user who reads a generic ad clicks it. It is hidden from every seat.",
        ),
        Sheet("markets", "These values are hidden from every seat."),
    ),
)

SECTIONS = (PROFIT, VERSUS, AUCTIONS, CAPACITY, USERS, INSTANCE)
