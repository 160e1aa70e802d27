"""Text has one reading, or is refused with both."""

import re

import pytest

from sosproof import InputError
from tests.syntax.support import read


@pytest.mark.parametrize(
    ("text", "given", "meaning"),
    [
        ("a² + b² ≥ 2ab", "", "a^2 + b^2 >= 2*a*b"),
        ("ab^2 + 2*bc^2 >= abc", "a, b, c ∈ ℝ", "a*b^2 + 2*b*c^2 >= a*b*c"),
        ("x1^2 + x2^2 >= 2x1x2", "", "x1^2 + x2^2 >= 2*x1*x2"),
        ("x + x1 + x2 > x_3", "", "x + x1 + x2 > x_3"),
        ("2 eps rho < speed^2 + r + s + e", "", "2*eps*rho < speed^2 + r + s + e"),
        ("lo <= x[i] <= hi", "", "lo <= x[i]; x[i] <= hi"),
        ("2 speed t > 2tol", "speed > 0", "2*speed*t > 2*tol; speed > 0"),
        ("min <= vx^2 + vy^2 <= max", "", "min <= vx^2 + vy^2; vx^2 + vy^2 <= max"),
        ('"xy"^2 >= x*y', "", '"xy"^2 >= x*y'),
        ("xˆ2 + x⁻¹ >= x^3/2 + ½y.", "", "x^2 + 1/x >= x^3/2 + y/2"),
        ("x+-1 < 2[x + y]", "", "x - 1 < 2*(x + y)"),
        ("sinθ <= 1", "", "sin(θ) <= 1"),
        ("pi > 3", "pi > 3.1", "pi > 3; pi > 31/10"),
        ("0<x,y>-1", "", "0 < x; y > -1"),
    ],
)
def test_one_reading(text, given, meaning):
    assert read(text, given) == meaning


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("x^2 + xy^2 >= 0", ["x*y", '"xy"']),
        ("ab^2 + bc^2 + ca^2 >= 0", ["a*b", '"ab"']),
        ("x^2 + kx + 1 >= 0", ["k*x"]),
        ("t + rt^2 >= 0", ["r*t"]),
        ("a2b >= 0", ["a2*b"]),
        ("αβ >= 0", ["α*β"]),
        ("eps >= e + p + s", ["e*p*s"]),
        ("sinx <= 1", ["sin(x)"]),
        ("Prove x^2+1 >= 2x", ["'Prove'", "factor"]),
        ("Show that x^2 >= 0", ["'Show'"]),
        ("Prove -x^2 <= 0", ["'Prove'"]),
        ("Hence, x^2 >= 0", ["'Hence'"]),
        ("x^2 >= 0 always", ["'always'"]),
        ("sum a^2 >= sum a*b", ["'sum'"]),
        ("max a >= a", ["'max'"]),
        ("tan^2 x >= 0", ["'tan'"]),
        ("log_2 x <= x", ["'log_2'"]),
        ("exp(x) > 0", ["function exp"]),
        ("E(X^2) >= 0", ["E[...]"]),
        ("3. x^2 >= 2x^2", ["label", "3*"]),
        ("(2) x^2+1 >= 2x^2", ["label", "*2"]),
        ("(a) x^2 >= 0", ["label"]),
        ("x^2+1 >= 2x (3)", ["label"]),
        ("x^2+1 >= 2x [4]", ["label"]),
        ("x2 + 1 >= 2x", ["x^2", "x_2"]),
        ("xⁿ >= 0", ["exponent n"]),
        ("x^2n >= 0", ["x^(2n)", "(x^2)n"]),
        ("x^1/2 <= x", ["x^(1/2)", "(x^1)/2"]),
        ("√2x >= 0", ["√(2x)", "√(2)x"]),
        ("√x² = x", ["√(x²)", "√(x)²"]),
        ("sin x/2 <= 1", ["sin(x …)", "sin(x) …"]),
        ("x = +-1", ["either sign"]),
        ("x = ±1", ["+ or -"]),
        ("[x] >= x", ["integer part", "(x)"]),
        ("{x + 1} < 1", ["fractional part"]),
        ("|a|b|c| >= 0", ["abs(a)*b*abs(c)", "abs(a*abs(b)*c)"]),
        ("x > 0, y > 0 or z > 0", ["(A and B) or C"]),
        ("𝑥 >= x", ["look alike"]),
        ("х >= x", ["look alike"]),
        ("µ >= μ", ["look alike"]),
        ("x_1 >= x1", ["look alike"]),
        ("alpha >= α", ["look alike"]),
        ("x[1] >= x1", ["beside the array"]),
        ("‖x‖² >= x", ["beside the array"]),
        ("π > 3", ["3.14159 < π"]),
        ("Σ x[i] + y[i] >= 0", ["Σ (a[i] + b[i])"]),
        ("Σ a^2 >= 0", ["Σcyc", "Σsym"]),
        ("Σ A[i, j]*x[j] >= 0", ["Σ_{i,j}", "Σ_j"]),
        ("Σcyc a^2 >= Σcyc a*b", ["Σcyc{a,b}", "third"]),
        ("Σcyc x*y >= x + y + z + t", ["Σcyc{x,y,z}", "longer"]),
        ("‖A x‖² >= ‖x‖²", ["matrix", "number"]),
        ("E[(x - m)^2] >= 0", ["all are random", "constants"]),
        (r"2\frac12 > x", ["plus the fraction", "times"]),
        (r"\ln x \le x", [r"\ln"]),
        (r"\max a \ge a", ["'max'"]),
        (r"Let $x > 0$", ["'Let'"]),
        (r"x \ge 0 \quad y \ge 0", ["run together"]),
        ("$x > 2$ $y > 0$", ["run together"]),
        ("x ∈ ℝ₊", ["> 0", ">= 0"]),
        (r"x^2 \ge 0 \text{ for all } x", ["for all"]),
    ],
)
def test_two_readings(text, shown):
    with pytest.raises(InputError, match=".*".join(map(re.escape, shown))):
        read(text)
