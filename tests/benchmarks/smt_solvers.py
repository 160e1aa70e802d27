"""The solvers of the SMT-LIB benchmark. Each takes a script, and gives its answer and time."""

import time

import sosproof
from sosproof.deadline import Deadline
from sosproof.isolation.calls import isolated
from sosproof.syntax.smtlib.commands import read_commands, written


def _z3(text, deadline):
    import z3

    start = time.perf_counter()
    solver = z3.SolverFor("QF_NRA") if "QF_NRA" in text else z3.Solver()
    solver.set(timeout=int(1000 * deadline.left))
    solver.from_string(text)
    return str(solver.check()), time.perf_counter() - start


def _cvc5(text, deadline):
    import cvc5

    start = time.perf_counter()
    solver = cvc5.Solver(cvc5.TermManager())
    solver.setOption("tlimit-per", str(int(1000 * deadline.left)))
    parser = cvc5.InputParser(solver)
    parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, text, "script")
    said = []
    while not (command := parser.nextCommand()).isNull():
        said += command.invoke(solver, parser.getSymbolManager()).split()
    answer = next((word for word in said if word in ("sat", "unsat")), "unknown")
    return answer, time.perf_counter() - start


def in_standard_terms(text):
    """The script with dReal's powers as products, and its square roots named as we name them."""
    roots, lines = {}, []

    def plain(term):
        if isinstance(term, str):
            return term
        term = [plain(part) for part in term]
        match term:
            case ["sqrt", base] | ["^", base, "0.5"]:
                if (base := written(base)) not in roots:
                    r = roots[base] = f"root!{len(roots)}"
                    lines.append(f"(declare-fun {r} () Real)")
                    lines.append(
                        f"(assert (or (< {base} 0) (and (>= {r} 0) (= (* {r} {r}) {base}))))"
                    )
                return roots[base]
            case ["^", base, exponent]:
                return ["*", "1.0", *[base] * int(float(exponent))]
        return term

    for command in read_commands(text):
        line = written(plain([command.name, *command.args]))
        lines.append(line)
    return "\n".join(lines)


def _peer(solve, text, seconds):
    """In a process that is kept from file to file, and killed if it overruns."""
    missed = "unknown", seconds
    return isolated(solve, text, deadline=Deadline(seconds), stopped=lambda *_: missed)


def _has_powers(text):
    return "(^" in text or "(sqrt" in text


def run_z3(text, seconds):
    """z3 reads powers itself if no logic is set, so it gets the better of the two forms."""
    without_logic = text.replace("(set-logic QF_NRA)", "")
    forms = [without_logic, in_standard_terms(text)] if _has_powers(text) else [text]
    runs = [_peer(_z3, form, seconds) for form in forms]
    return min(runs, key=lambda run: (run[0] == "unknown", run[1]))


def run_cvc5(text, seconds):
    return _peer(_cvc5, in_standard_terms(text) if _has_powers(text) else text, seconds)


def run_sosproof(text, seconds):
    """The whole call: with the trip to the worker, and the caller's own replay of the proof."""
    start = time.perf_counter()
    result = sosproof.check_sat(text, timeout=seconds)
    assert (result.certificate is not None) == (result.status == "unsat")
    return result.status, time.perf_counter() - start


SOLVERS = {"sosproof": run_sosproof, "z3": run_z3, "cvc5": run_cvc5}
