"""The names of products, queries, ads and user states."""

from functools import cache

MANUFACTURERS = ("flat", "lioneer", "pg")
COMPONENTS = ("audio", "dvd", "tv")
PRODUCTS = tuple(f"{manufacturer}:{component}" for manufacturer in MANUFACTURERS for component in COMPONENTS)
QUERIES = (
    "*:*",
    *(f"{manufacturer}:*" for manufacturer in MANUFACTURERS),
    *(f"*:{component}" for component in COMPONENTS),
    *PRODUCTS,
)
GENERIC = "generic"
ADS = (GENERIC, *PRODUCTS)
STATES = ("NS", "IS", "F0", "F1", "F2", "T")
"""Not searching; informational search; shopping at focus level 0, 1 or 2; transacted (has just bought)."""


def get_query_level(query: str) -> int:
    """Return the focus level of `query`: 0 for `*:*`, 1 for `flat:*` or `*:tv`, and 2 for a product."""
    return 2 - query.count("*")


@cache
def products_of(query: str) -> tuple[str, ...]:
    """Return the nine, three or one products whose users may search `query`."""
    query_terms = set(query.split(":")) - {"*"}
    return tuple(product for product in PRODUCTS if query_terms <= set(product.split(":")))
