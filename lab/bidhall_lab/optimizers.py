"""Optimizers that maximize a noisy function on the unit cube, one generation at a time.

`sample_population` returns a generation with one point per row, and `update_population` takes the fitness of
those points. `get_center` returns the point on which the search has converged.
"""

from typing import Any

import numpy as np

from bidhall_games.statistics import Floats


class GeneticAlgorithm:
    """Implements the genetic algorithm of Munsey et al.'s keyword bidder, starting from random genes.

    It uses bit strings, one elite, roulette selection, one-point crossover and bit-flip mutation.
    """

    BITS_PER_GENE = 8
    MUTATION_RATE = 0.02

    def __init__(self, dimension_count: int, population_size: int, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self._bits = self._rng.random((population_size, dimension_count * self.BITS_PER_GENE)) < 0.5

    def sample_population(self) -> Floats:
        # Genes are in Gray code, so adjacent values differ in one bit.
        genes = self._bits.reshape(len(self._bits), -1, self.BITS_PER_GENE)
        binary = np.logical_xor.accumulate(genes, axis=2)
        return np.asarray(binary @ 2.0 ** np.arange(self.BITS_PER_GENE)[::-1] / (2**self.BITS_PER_GENE - 1))

    def update_population(self, fitness: Floats) -> None:
        population_size, length = self._bits.shape
        # Fitness can be negative. Subtracting the minimum would let one outlier equalize all other weights.
        weights = np.maximum(fitness - np.quantile(fitness, 0.25), 0)
        probabilities = weights / weights.sum() if weights.any() else None
        parent_indices = self._rng.choice(population_size, (2, population_size - 1), p=probabilities)
        first_parents, second_parents = self._bits[parent_indices]
        crossover_points = self._rng.integers(1, length, (population_size - 1, 1))
        children = np.where(np.arange(length) < crossover_points, first_parents, second_parents)
        children ^= self._rng.random(children.shape) < self.MUTATION_RATE
        self._bits = np.vstack([self._bits[fitness.argmax()], children])

    def get_center(self) -> Floats:
        return np.asarray(np.median(self.sample_population(), axis=0))


class CmaEvolutionStrategy:
    """Runs CMA-ES from the `cmaes` package, starting at the center of the cube."""

    def __init__(self, dimension_count: int, population_size: int, seed: int) -> None:
        from cmaes import CMA

        bounds = np.tile([0.0, 1.0], (dimension_count, 1))
        self._cma: Any = CMA(
            np.full(dimension_count, 0.5), 0.25, bounds, seed=seed, population_size=population_size
        )

    def sample_population(self) -> Floats:
        self._points = np.array([self._cma.ask() for _ in range(self._cma.population_size)])
        return self._points

    def update_population(self, fitness: Floats) -> None:
        self._cma.tell(list(zip(self._points, -fitness, strict=True)))

    def get_center(self) -> Floats:
        return np.asarray(np.clip(self._cma.mean, 0, 1))


OPTIMIZERS: dict[str, type[CmaEvolutionStrategy | GeneticAlgorithm]] = {
    "cma": CmaEvolutionStrategy,
    "genetic": GeneticAlgorithm,
}
