"""What a solved relaxation says of where the minimum is, in the scaled variables."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from sosproof.prover.sparse.problem import Constraint, Factors, times, value_at
from sosproof.prover.sparse.scaling import Floats
from sosproof.sdp.completion import complete


class SparseMoments:
    """`of(monomials)` are the moments, and NaN where the relaxation has none. `forces` are the
    sizes of the constraints' multipliers."""

    def __init__(
        self,
        count: int,
        of: Callable[[Sequence[Factors]], np.ndarray],
        cliques: list[list[Factors]],
        forces: dict[Constraint, float],
    ) -> None:
        self._of, self.forces = of, forces
        linear = [sorted(node for node in clique if len(node) <= 1) for clique in cliques]
        linear = [nodes for nodes in linear if nodes]
        products = [times(a, b) for nodes in linear for a in nodes for b in nodes]
        values = np.nan_to_num(of(products))
        self._known = dict(zip(products, values.tolist()))
        ends = np.cumsum([len(nodes) ** 2 for nodes in linear])
        blocks = [v.reshape(len(nodes), -1) for v, nodes in zip(np.split(values, ends), linear)]
        places = [[node[0] + 1 if node else 0 for node in nodes] for nodes in linear]
        self._vectors = complete(count + 1, places, blocks)[1:]
        self._means = of([(i,) for i in range(count)])
        self._points: dict[frozenset[int], dict[int, float]] = {}

    @cached_property
    def point(self) -> np.ndarray:
        """The means, and the main direction among variables that a symmetry leaves without any."""
        return np.where(np.isnan(self._means), self._vectors[:, 0], self._means)

    def samples(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Gaussian columns with these moments. Their signs are Goemans and Williamson's cuts."""
        noise = rng.normal(size=(self._vectors.shape[1] - 1, count))
        return np.asarray(self.point[:, None] + self._vectors[:, 1:] @ noise)

    def have_means(self, variables: Sequence[int]) -> bool:
        return all((i,) in self._known for i in variables)

    def of_product(self, first: Floats, second: Floats) -> float:
        """For linear polynomials in the variables of one clique."""
        pairs = ((a, b) for a in first.poly.items() for b in second.poly.items())
        return sum(c * d * self._known.get(times(a, b), 0) for (a, c), (b, d) in pairs)

    def estimate(self, floats: Floats) -> float:
        """The value at the point that the moments of its own variables suggest.

        Moments may mix points that differ by a rotation, so the main direction gets the whole norm.
        """
        if (variables := floats.variables) not in self._points:
            places = np.array(sorted(variables))
            x = self._means[places]
            if (loose := np.isnan(x)).any():
                axes, sizes, _ = np.linalg.svd(self._vectors[places[loose]], full_matrices=False)
                x[loose] = axes[:, 0] * np.linalg.norm(sizes)
            self._points[variables] = dict(zip(places.tolist(), x.tolist()))
        return float(value_at(floats.poly, self._points[variables]))

    def mismatch(self, floats: Floats) -> float:
        """How far the polynomial's moment is from its `estimate`."""
        moment = np.nan_to_num(self._of(list(floats.poly))) @ list(floats.poly.values())
        return abs(float(moment) - self.estimate(floats))
