"""Estimators of the game's hidden state, from one seat's reports.

An `Observer` converts each report to an `Observation`, which is passed to each estimator's `observe`. The
manual is docs/researchers/ad-auction-estimators.md.
"""

from bidhall_agents.ad_auctions.estimators.ads_and_limits import CountedAds, RecentLimits
from bidhall_agents.ad_auctions.estimators.base import (
    AdEstimator,
    BidEstimator,
    BurstEstimator,
    Estimator,
    LimitEstimator,
    ParameterEstimator,
    PositionEstimator,
    PricePredictor,
    UserEstimator,
)
from bidhall_agents.ad_auctions.estimators.beliefs import Beliefs
from bidhall_agents.ad_auctions.estimators.bids import AveragedBids, GridBids, ParticleBids
from bidhall_agents.ad_auctions.estimators.bursts import BaumWelchBursts, GibbsBursts, ViterbiBursts
from bidhall_agents.ad_auctions.estimators.calibration import CalibratedWindow, forecast_errors
from bidhall_agents.ad_auctions.estimators.naive import (
    NaiveAdsAndLimits,
    NaiveBids,
    NaiveParameters,
    NaivePositions,
    NaiveUsers,
)
from bidhall_agents.ad_auctions.estimators.observer import Observation, Observer
from bidhall_agents.ad_auctions.estimators.parameters import GridParameters
from bidhall_agents.ad_auctions.estimators.positions import Ranking, analyse_positions
from bidhall_agents.ad_auctions.estimators.prices import (
    PREDICTORS,
    AdjustedPrices,
    CurrentPrices,
    FittedPrices,
    HistoricalPrices,
    LearnedPrices,
)
from bidhall_agents.ad_auctions.estimators.priors import Priors, load_priors
from bidhall_agents.ad_auctions.estimators.report_arrays import ReportArrays
from bidhall_agents.ad_auctions.estimators.reserves import Reserves
from bidhall_agents.ad_auctions.estimators.users import ParticleUsers

__all__ = [
    "PREDICTORS",
    "AdEstimator",
    "AdjustedPrices",
    "AveragedBids",
    "BaumWelchBursts",
    "Beliefs",
    "BidEstimator",
    "BurstEstimator",
    "CalibratedWindow",
    "CountedAds",
    "CurrentPrices",
    "Estimator",
    "FittedPrices",
    "GibbsBursts",
    "GridBids",
    "GridParameters",
    "HistoricalPrices",
    "LearnedPrices",
    "LimitEstimator",
    "NaiveAdsAndLimits",
    "NaiveBids",
    "NaiveParameters",
    "NaivePositions",
    "NaiveUsers",
    "Observation",
    "Observer",
    "ParameterEstimator",
    "ParticleBids",
    "ParticleUsers",
    "PositionEstimator",
    "PricePredictor",
    "Priors",
    "Ranking",
    "RecentLimits",
    "ReportArrays",
    "Reserves",
    "UserEstimator",
    "ViterbiBursts",
    "analyse_positions",
    "forecast_errors",
    "load_priors",
]
