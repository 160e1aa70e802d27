"""Codes for learned atoms: exact where the samples show no noise, and sparse where they do."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sosproof.recovery.dictionary.coding import OptimalDirections, span_of, sparse_codes
from sosproof.recovery.dictionary.denoisers import peak_widths
from sosproof.recovery.dictionary.samples import Samples
from sosproof.recovery.rows import row_dots, unit_rows

#: The offset and the noise are measured on about this many numbers, in this range of rows.
CALIBRATION_ENTRIES = 30_000
CALIBRATION_ROWS = (400, 3000)
#: They show in what an atom for every third dimension leaves, or this many atoms if that is fewer.
MOST_NONZEROS = 12
#: An offset is taken if it leaves less than this share of the squared error that zero leaves.
OFFSET_GAIN = 0.8
#: None is sought if the samples' middle has less than this share of a usual one's energy.
NO_OFFSET = 0.01
#: A code is sparse if its peak is narrower than this share of its deviation. Laplace's has 0.75.
SPARSE_PEAK = 0.65
#: The peak is this share of its values, which must be more than one of two equal modes holds.
PEAK_SHARE = 0.55
#: Fewer peaks than this may be equally wide by chance.
FEWEST_PEAKS = 6
#: A direction holds noise if the codes leave this share of its variance, beyond chance.
EXCESS = 0.1
#: The residuals are read at these quantiles, and the signal at the last.
QUANTILES = (0.03, 0.1, 0.25, 0.95)
#: They are noise if the first three give deviations that agree within this factor,
LEVEL = 1.45
#: and lie between these shares of the signal. Fainter ones are the atoms' own errors.
FAINTEST = 1e-3
HEAVY_NOISE = 0.45
#: Above this share of the signal, they must also keep PLATEAU of their size as the atoms double.
LIGHT_NOISE = 0.12
PLATEAU = 0.8
#: In fewer dimensions than this, the core of a heavy-tailed signal passes for such noise too.
TELLING_RANK = 16
#: They are not noise if they are this many times as wide as the peak of some code.
SHARPEST = 2.0


@dataclass(frozen=True)
class Coder:
    """Samples are `codes @ atoms + offset`, plus `noise` in units of `scales`."""

    atoms: np.ndarray
    scales: np.ndarray
    offset: np.ndarray
    noise: float
    positive: bool
    ridge: np.ndarray | float  # For dense codes, the noise's variance over that of each.

    def encode(
        self, Y: Any, nonzeros: int | None = None, tolerance: float | None = None
    ) -> np.ndarray:
        """Codes of at most `nonzeros` atoms, that leave at most `tolerance` in each feature.

        That is a root mean square in the units of Y. With neither limit, codes leave the noise.
        """
        rows, rank = Samples(Y).whole(), min(self.atoms.shape)
        if tolerance is None:
            # The squared noise has this mean and deviation.
            scales, limit = self.scales, self.noise**2 * (rank + np.sqrt(2 * rank)) * (not nonzeros)
        else:
            scales, limit = np.ones_like(self.scales), tolerance**2 * rows.shape[1]
        atoms = self.atoms / scales
        if limit or nonzeros or self.positive or span_of(atoms).shape[1] < len(atoms):
            rows = (rows - self.offset) / scales
            return sparse_codes(rows, atoms, nonzeros or rank, limit, self.positive)
        duals = _duals(unit_rows(atoms), self.ridge if tolerance is None else 0)
        duals /= np.linalg.norm(atoms, axis=1) * scales[:, None]
        codes = rows @ duals
        codes -= self.offset @ duals
        return codes

    def refitted(self, rows: np.ndarray, free: np.ndarray, rng: np.random.Generator) -> "Coder":
        """With the `free` atoms fitted to code these rows."""
        fit = OptimalDirections(self.atoms / self.scales, free, self.positive)
        return self._with(fit.fit((rows - self.offset) / self.scales, rng), free)

    def nudged(self, rows: np.ndarray, free: np.ndarray, seen: int) -> "Coder":
        """With the `free` atoms moved as far as these rows should, after `seen` earlier ones."""
        rows = (rows - self.offset) / self.scales
        fit = OptimalDirections(self.atoms / self.scales, free, self.positive)
        fit.inertia += seen / len(free) * np.eye(len(fit.inertia))
        fit.step(rows / max(np.sqrt(row_dots(rows, rows).mean()), 1.0), memory=1)
        return self._with(fit.atoms, free)

    def _with(self, scaled: np.ndarray, free: np.ndarray) -> "Coder":
        moved = unit_rows(scaled * (self.scales / self.scales.max()))
        return replace(self, atoms=np.where(free[:, None], moved, self.atoms))


def fit_coder(Y: Any, atoms: np.ndarray, rng: np.random.Generator, positive: bool = False) -> Coder:
    """The coder of these atoms on samples like Y. For `positive` codes, it may negate atoms."""
    size = np.clip(CALIBRATION_ENTRIES // atoms.shape[1], *CALIBRATION_ROWS)
    rows = Samples(Y).draw(int(size), rng)
    scales = _scales(rows)
    rows, units = rows / scales, unit_rows(atoms * (scales.min() / scales))
    span = span_of(units)
    inside, units = rows @ span, units @ span
    is_square = len(units) == span.shape[1]
    is_dense = is_square and _are_dense(inside, units)
    origin = _origin(inside, units, is_dense)
    noise = 0.0 if is_dense else _noise(inside - origin, units, rng)
    if positive:
        signs, origin = _oriented(inside, units, origin, is_square and not noise)
        atoms = atoms * signs[:, None]
    offset = (span @ origin + _outside(rows, span)) * scales
    return Coder(atoms, scales, offset, noise, positive, _ridge(inside, units) if is_square else 0)


def _oriented(
    rows: np.ndarray, atoms: np.ndarray, origin: np.ndarray, is_exact: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The signs that make the codes mostly positive, and an origin that suits them."""
    if not is_exact:
        codes = sparse_codes(rows - origin, atoms, _nonzeros(atoms))
        return np.copysign(1, np.sum(codes * np.abs(codes), axis=0)), origin
    # Exact codes are all positive from the corner where each is least, which may well be zero.
    codes = rows @ np.linalg.inv(atoms)
    signs = np.copysign(1, np.sum(codes * np.abs(codes), axis=0))
    return signs, np.minimum((codes * signs).min(axis=0), 0) * signs @ atoms


def _duals(atoms: np.ndarray, ridge: np.ndarray | float) -> np.ndarray:
    """The map from rows to their codes by least squares, with this penalty on each squared code."""
    return np.linalg.pinv(np.hstack([atoms, np.sqrt(ridge) * np.eye(len(atoms))]))[: atoms.shape[1]]


def _ridge(rows: np.ndarray, atoms: np.ndarray) -> np.ndarray | float:
    """Wiener's penalty, if noise fills a direction that the atoms hardly span. Otherwise 0.

    Exact codes would magnify that noise, and spread it over all the sources.
    """
    weakest = np.linalg.svd(atoms)[2][-1]
    seen, ridge = np.var(rows @ weakest), 0.0
    if len(atoms) < FEWEST_PEAKS or seen > LIGHT_NOISE**2 * rows.var(axis=0).mean():
        return ridge
    for _ in range(3):
        variances = np.var(rows @ _duals(atoms, ridge), axis=0) + 1e-300
        noise = seen - variances @ (atoms @ weakest) ** 2
        if noise < seen * (EXCESS + 3 * np.sqrt(2 / len(rows))):
            break
        ridge = noise / variances
    return ridge


def _scales(rows: np.ndarray) -> np.ndarray:
    distances = np.sort(np.abs(rows - np.median(rows, axis=0)).T)
    usual = distances[:, int(0.95 * len(rows))]
    scales = np.where(usual > 0, usual, distances[:, -1])
    return np.where(scales > 0, scales, scales.max() or 1.0)


def _nonzeros(atoms: np.ndarray) -> int:
    return int(np.clip(atoms.shape[1] // 3, 1, MOST_NONZEROS))


def misfits(rows: np.ndarray, atoms: np.ndarray, nonzeros: int) -> np.ndarray:
    """The squared error of each row when it may use this many atoms."""
    residuals = rows - sparse_codes(rows, atoms, nonzeros) @ atoms if nonzeros else rows
    return row_dots(residuals, residuals)


def _are_dense(rows: np.ndarray, atoms: np.ndarray) -> bool:
    """Whether most codes have wide peaks, and not because the same noise blurs them all."""
    as_noise, shares = _peak_widths(rows, atoms)
    is_noise = len(atoms) >= FEWEST_PEAKS and np.median(as_noise) < LEVEL * as_noise.min()
    return np.median(shares) > SPARSE_PEAK and not is_noise


def _peak_widths(rows: np.ndarray, atoms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The width of each code's peak: as noise in the samples, and as a share of its deviation."""
    duals = np.linalg.inv(atoms)
    codes = duals.T @ rows.T
    widths = peak_widths(codes, PEAK_SHARE)
    return widths / np.linalg.norm(duals, axis=0), widths / (codes.std(axis=1) + 1e-300)


def _outside(rows: np.ndarray, span: np.ndarray) -> np.ndarray:
    """The part of the offset that no code can supply, unless that is chance."""
    rest = rows - rows @ span @ span.T
    middle = np.median(rest, axis=0)
    scatter = np.median(row_dots(rest - middle, rest - middle))
    return middle * (middle @ middle > 25 * scatter / len(rows) + 1e-24)


def _origin(rows: np.ndarray, atoms: np.ndarray, is_dense: bool) -> np.ndarray:
    """Zero, as for centred samples and nonnegative codes, unless another point codes better."""
    centre = np.median(rows @ np.linalg.pinv(atoms), axis=0) @ atoms
    if centre @ centre < NO_OFFSET * np.median(row_dots(rows, rows)):
        return np.zeros_like(centre)
    nonzeros = 0 if is_dense else _nonzeros(atoms)
    for _ in range(0 if is_dense else 5):
        # Positive codes have their median off zero, which shows in the residuals.
        offsets = rows - centre
        residuals = offsets - sparse_codes(offsets, atoms, -(-nonzeros // 2)) @ atoms
        centre += np.median(residuals, axis=0)
    plain, centred = (np.median(misfits(rows - at, atoms, nonzeros)) for at in (0, centre))
    return centre * (centred < OFFSET_GAIN * plain)


def _noise(rows: np.ndarray, atoms: np.ndarray, rng: np.random.Generator) -> float:
    """The deviation of the noise, or 0 if the least residuals are not like those of noise.

    Noise gives the samples with few atoms a common floor, where a dense signal leaves a slope.
    """
    rank, nonzeros = rows.shape[1], _nonzeros(atoms)
    if rank <= 2:
        return 0.0
    pure = rng.standard_normal(rows.shape)

    def roots(samples: np.ndarray, count: int) -> np.ndarray:
        return np.sqrt(np.quantile(misfits(samples, atoms, count), QUANTILES))

    least = roots(rows, nonzeros)
    lowest, floor, highest, _ = least / (roots(pure, nonzeros) + 1e-12)
    share = floor / (roots(rows, 0) / roots(pure, 0) + 1e-300)[-1]
    if highest > LEVEL * lowest or not FAINTEST < share < HEAVY_NOISE:
        return 0.0
    if share > LIGHT_NOISE:
        half = nonzeros // 2
        stays = floor > PLATEAU * roots(rows, half)[1] / roots(pure, half)[1]
        if rank < TELLING_RANK or highest > np.sqrt(LEVEL) * lowest or not stays:
            return 0.0
    if len(atoms) == rank and floor > SHARPEST * _peak_widths(rows, atoms)[0].min():
        return 0.0
    # The atoms that a signal takes up fit less of the noise than the pursuit's best choices do.
    sizes = np.count_nonzero(sparse_codes(rows, atoms, nonzeros, rank * floor**2), axis=1)
    taken = int(np.median(sizes))
    return float(least[1] / roots(pure, nonzeros - taken)[1] * np.sqrt(rank / (rank - taken)))
