"""Priors for the estimators, which `bidhall lab priors` fits to the records of past games.

Money is relative to the base click value, and sales to the rules' conversion rates, so that priors from one
preset also apply under another.
"""

import os
from functools import cache
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta, Struct

from bidhall.ad_auctions import PRESETS
from bidhall.ad_auctions.rules import MAX_SLOTS, Probability
from bidhall.errors import AgentError

GRID = np.linspace(np.log(0.02), np.log(2.0), 96)
"""The logarithms of the discretized bids, as shares of the base click value."""
PRICE_DAYS = (0, 2, 5, 10, 20, 40)
"""The days for which mean prices are stored. Other days are interpolated."""
PRICE_FEATURES = ("constant", "current", "smoothed", "a window ago", "all slots", "all queries")

Share = Annotated[float, Meta(ge=0, le=1)]
LogValue = Annotated[float, Meta(ge=-20, le=20)]
Histogram = Annotated[tuple[Annotated[float, Meta(gt=0, le=1)], ...], Meta(min_length=96, max_length=96)]
SlotPrices = Annotated[tuple[LogValue, ...], Meta(min_length=MAX_SLOTS, max_length=MAX_SLOTS)]
PriceHistory = Annotated[tuple[SlotPrices, ...], Meta(min_length=len(PRICE_DAYS), max_length=len(PRICE_DAYS))]

_DEFAULT_BID_HISTOGRAM = tuple((np.exp(-0.5 * ((GRID - np.log(0.4)) / 0.6) ** 2) + 0.02).clip(max=1).tolist())
_DEFAULT_PRICE_HISTORY = (tuple(np.log(np.geomspace(0.7, 0.2, MAX_SLOTS)).tolist()),) * len(PRICE_DAYS)


class Priors(Struct, frozen=True, forbid_unknown_fields=True):
    """A field with three entries has one for each query level. The defaults are not fitted to any games."""

    games: int = 0
    bids: tuple[Histogram, Histogram, Histogram] = (_DEFAULT_BID_HISTOGRAM,) * 3
    """The relative frequency of each bid on `GRID` among rivals."""
    buying: tuple[Share, Share, Share] = (0.5, 0.5, 0.5)
    """The share of shoppers who buy in a day, divided by the level's conversion rate."""
    stay: Probability = 1.0
    """The mean share of the day before a limit removes a rival."""
    prices: tuple[PriceHistory, PriceHistory, PriceHistory] = (_DEFAULT_PRICE_HISTORY,) * 3
    """The mean logarithm of a price, by day in `PRICE_DAYS` and slot."""
    price_weights: tuple[LogValue, LogValue, LogValue, LogValue, LogValue, LogValue] = (
        0.0,
        0.5,
        0.5,
        0.0,
        0.0,
        0.0,
    )
    """The coefficients of the regression of prices on `PRICE_FEATURES`."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the priors to `path` as JSON."""
        Path(path).write_bytes(msgspec.json.encode(self) + b"\n")


def load_priors(source: str | os.PathLike[str]) -> Priors:
    """Return the priors of `source`: a preset (`2010`, `2009`), `none` for the defaults, or a file.

    Raise `AgentError` if the file cannot be read or is invalid.
    """
    if source == "none":
        return Priors()
    return _load_bundled_priors(str(source)) if source in PRESETS else _read_priors(Path(source))


@cache
def _load_bundled_priors(preset: str) -> Priors:
    return _read_priors(Path(__file__).with_name(f"priors-{preset}.json"))


def _read_priors(path: Path) -> Priors:
    try:
        return msgspec.json.decode(path.read_text("utf-8-sig"), type=Priors)
    except OSError as error:
        names = ", ".join([*PRESETS, "none"])
        raise AgentError(
            f"cannot read priors from {path}: {error.strerror}; give a file or {names}"
        ) from None
    except ValueError as error:
        raise AgentError(
            f"{path} does not hold priors ({error}); create the file with `bidhall lab priors`"
        ) from None
