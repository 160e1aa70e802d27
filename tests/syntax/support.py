from sosproof.syntax.printing import display_names, show_relation
from sosproof.syntax.reading import read_problem


def read(claim, hypotheses=()):
    """The claims and then the hypotheses, as they were understood."""
    problem = read_problem([claim], hypotheses)
    names = display_names(problem.terms)
    return "; ".join(show_relation(each, names) for each in problem.claims + problem.given)
