"""Studies of the estimators: their accuracy, their priors, and the cost of their errors."""

from bidhall_lab.ad_auctions.predictions.noise import run_noise_study
from bidhall_lab.ad_auctions.predictions.priors import fit_priors
from bidhall_lab.ad_auctions.predictions.scores import predictions

__all__ = ["fit_priors", "predictions", "run_noise_study"]
