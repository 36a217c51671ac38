"""Burst estimators that use a hidden Markov model.

A product's state is the age of its last burst. The observation is the daily increase in searches on its own
query, its manufacturer's and its component's. A burst raises all three for a day, and then they decay.
"""

import numpy as np

from bidhall.ad_auctions import PRODUCTS
from bidhall_agents.ad_auctions.estimators.base import BurstEstimator
from bidhall_agents.ad_auctions.estimators.observer import Observation
from bidhall_agents.ad_auctions.estimators.population import PRODUCT_QUERIES, SEARCH_SHARES, Population
from bidhall_agents.ad_auctions.estimators.report_arrays import Ints
from bidhall_agents.ad_auctions.value import Floats

_QUERIES = PRODUCT_QUERIES[:, 1:]
_OTHER_PRODUCT_COUNTS = np.array([2, 2, 0])
"""The number of other products whose users search each of `_QUERIES`."""
_PRIOR_DAYS = 20
"""The weight of the prior from the rules when the model is fitted, in days of each state."""


class BurstModel(BurstEstimator):
    """The model of the three estimators, initialised with the values that the rules imply.

    `probabilities` is the burst probability by yesterday's state, and `increases` is the mean increase in
    searches by state and query.
    """

    def start(self) -> None:
        rules = self.setup.rules
        population = Population(rules, self.priors)
        self._state_count = max(rules.burst_memory, 2) + 1
        self._next_states = np.minimum(np.arange(self._state_count) + 1, self._state_count - 1)
        self.probabilities = population.get_burst_probability(
            np.arange(1, self._state_count + 1, dtype=float)
        ).clip(1e-6, 1 - 1e-6)
        self._initial_distribution = np.linalg.matrix_power(
            self._build_transition_matrix(self.probabilities), 100
        )[0]

        # Simulate one burst in a population at steady state.
        daily_users = [population.simulate_mean_users()[-1, 0]]
        for age in range(self._state_count):
            daily_users.append(population.advance_users(daily_users[-1], float(age == 0)))
        self.increases = np.diff(daily_users, axis=0) @ SEARCH_SHARES[_QUERIES[0]].T
        self._noise = (0.2 * self.increases) ** 2 + (0.15 * self.increases[0]) ** 2 + 1
        # By state and query: the probability that another product's burst of that age adds its increase.
        self._overlap_probabilities = self._initial_distribution[:, None] * _OTHER_PRODUCT_COUNTS
        self._overlap_probabilities[-1] = (1 - self._overlap_probabilities[:-1].sum(axis=0)).clip(min=0.01)
        self._total_variance = self._noise + (self._overlap_probabilities * self.increases**2).sum(axis=0)
        self._searches: list[Floats] = []
        self._errors: list[Floats] = []

    def observe(self, observation: Observation) -> None:
        ranking = observation.ranking
        self._searches.append(ranking.searches[_QUERIES])
        self._errors.append((ranking.search_variance * ranking.searches**2)[_QUERIES])

    def _compute_evidence(self) -> tuple[Floats, Floats]:
        """Return the observed increases and their error variances, by day, product and query."""
        observed, errors = (
            np.reshape(days, (-1, *_QUERIES.shape)) for days in (self._searches, self._errors)
        )
        increases = np.diff(observed, axis=0, prepend=np.nan)
        return np.nan_to_num(increases), np.where(
            np.isnan(increases), 1e12, errors + np.roll(errors, 1, axis=0)
        )

    def _compute_likelihoods(self, increases: Floats, evidence: tuple[Floats, Floats]) -> Floats:
        """Return the likelihood of `evidence` given the mean `increases`, by day, product and state."""
        observed, errors = (part[:, :, None, None] for part in evidence)
        # by this product's state, another product's state, and query
        means = increases[:, None] + (increases - increases[-1])
        variances = errors + self._noise[:, None] + _OTHER_PRODUCT_COUNTS * self._noise / 2
        densities = np.exp(-0.5 * (observed - means) ** 2 / variances) / np.sqrt(variances)
        outlier_density = 0.02 / np.sqrt(errors[:, :, 0] + self.increases[0] ** 2 + 1)
        return np.asarray(
            ((densities * self._overlap_probabilities).sum(axis=3) + outlier_density).prod(axis=3)
        )

    def _build_transition_matrix(self, probabilities: Floats) -> Floats:
        transitions = np.eye(self._state_count)[self._next_states] * (1 - probabilities[:, None])
        transitions[:, 0] = probabilities
        return transitions

    def _run_forward_pass(self, transitions: Floats, likelihoods: Floats) -> Floats:
        """Return the probability of each state, given the observations up to its day."""
        beliefs, predicted = np.empty_like(likelihoods), self._initial_distribution
        for day, likelihood in enumerate(likelihoods):
            belief = predicted * likelihood
            beliefs[day] = belief / belief.sum(axis=1, keepdims=True)
            predicted = beliefs[day] @ transitions
        return beliefs

    def _compute_increase_posterior(
        self, states: Floats, evidence: tuple[Floats, Floats]
    ) -> tuple[Floats, Floats]:
        """Return the posterior mean and variance of `increases`, given the probabilities of `states`."""
        observed, errors = (part[:, :, None] for part in evidence)
        weights = states[..., None] / (errors + self._total_variance)
        prior = _PRIOR_DAYS / self._total_variance
        total = weights.sum(axis=(0, 1)) + prior
        return ((weights * observed).sum(axis=(0, 1)) + prior * self.increases) / total, 1 / total

    def _compute_probability_posterior(self, transition_counts: Floats) -> tuple[Floats, Floats]:
        """Return the parameters of the beta posterior of `probabilities`, given `transition_counts`."""
        bursts, non_bursts = transition_counts[:, 0], transition_counts[:, 1:].sum(axis=1)
        return bursts + 5 * _PRIOR_DAYS * self.probabilities, non_bursts + 5 * _PRIOR_DAYS * (
            1 - self.probabilities
        )


class ViterbiBursts(BurstModel):
    """Soft-output Viterbi: compares the best path with a burst on a day to the best path without one.

    The results above 0.5 are therefore the bursts of the most likely path.
    """

    def bursts(self) -> Floats:
        logs = np.log(self._compute_likelihoods(self.increases, self._compute_evidence()))
        transitions = np.log(self._build_transition_matrix(self.probabilities) + 1e-300)
        best = np.empty_like(logs)
        before, after = np.log(self._initial_distribution), np.zeros(logs.shape[1:])
        for day, likelihood in enumerate(logs):
            best[day] = before + likelihood
            before = (best[day][:, :, None] + transitions).max(axis=1)
        for day in reversed(range(len(logs))):
            best[day] += after
            after = (transitions + (logs[day] + after)[:, None]).max(axis=2)
        return np.asarray(0.5 + 0.5 * np.tanh((best[..., 0] - best[..., 1:].max(axis=2)) / 2))


class BaumWelchBursts(BurstModel):
    """Fits the burst probabilities and the increases to this game by expectation-maximisation."""

    iterations = 4

    def bursts(self) -> Floats:
        evidence, probabilities, increases = self._compute_evidence(), self.probabilities, self.increases
        for _ in range(self.iterations):
            transitions = self._build_transition_matrix(probabilities)
            states = self._run_forward_pass(transitions, self._compute_likelihoods(increases, evidence))
            transition_counts = np.zeros_like(transitions)
            for day in reversed(range(len(states) - 1)):
                pairs = (
                    states[day][:, :, None]
                    * transitions
                    * (states[day + 1] / (states[day] @ transitions))[:, None]
                )
                states[day] = pairs.sum(axis=2)
                transition_counts += pairs.sum(axis=0)
            bursts, non_bursts = self._compute_probability_posterior(transition_counts)
            probabilities = bursts / (bursts + non_bursts)
            increases = self._compute_increase_posterior(states, evidence)[0]
        return states[:, :, 0]


class GibbsBursts(BurstModel):
    """Alternately samples the paths given the model and the model given the paths, and averages the paths."""

    sweeps = 24
    burn_in = 4

    def bursts(self) -> Floats:
        evidence, probabilities, increases = self._compute_evidence(), self.probabilities, self.increases
        total = np.zeros((len(self._searches), len(PRODUCTS)))
        for sweep in range(self.burn_in + self.sweeps):
            transitions = self._build_transition_matrix(probabilities)
            path = self._draw_path(
                transitions,
                self._run_forward_pass(transitions, self._compute_likelihoods(increases, evidence)),
            )
            states = np.eye(self._state_count)[path]
            transition_counts = np.einsum("dpi,dpj->ij", states[:-1], states[1:])
            probabilities = self.rng.beta(*self._compute_probability_posterior(transition_counts)).clip(
                1e-6, 1 - 1e-6
            )
            mean, variance = self._compute_increase_posterior(states, evidence)
            increases = self.rng.normal(mean, np.sqrt(variance))
            if sweep >= self.burn_in:
                total += states[:, :, 0]
        return total / self.sweeps

    def _draw_path(self, transitions: Floats, beliefs: Floats) -> Ints:
        """Sample a path backwards from the last day, drawing each state given the next one."""
        path, next_probabilities = np.zeros(beliefs.shape[:2], np.intp), np.ones(self._state_count)
        # each state is the maximum with its own probability
        random_keys = beliefs / self.rng.exponential(size=beliefs.shape)
        for day in reversed(range(len(path))):
            path[day] = (random_keys[day] * next_probabilities).argmax(axis=1)
            next_probabilities = transitions.T[path[day]]
        return path
