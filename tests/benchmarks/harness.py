"""What the benchmarks share: a clock, and tables written into the docs."""

import re
import time
from pathlib import Path

from threadpoolctl import threadpool_limits

from sosproof.output import whole_file

PAGES = Path(__file__).parents[2] / "docs" / "benchmarks"


def timed(function, *args, **options):
    """The result of a call on one BLAS thread, and its wall-clock seconds."""
    with threadpool_limits(1):
        start = time.perf_counter()
        result = function(*args, **options)
        return result, time.perf_counter() - start


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def publish(page, name, text):
    """Print `text`, and put it between `<!-- name -->` and `<!-- /name -->` on a docs page."""
    print(text, flush=True)
    path = PAGES / page
    opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
    content, found = re.subn(
        f"{opening}.*?{closing}",
        lambda _: f"{opening}\n{text}\n{closing}",
        path.read_text(encoding="utf-8"),
        flags=re.S,
    )
    if not found:
        raise LookupError(f"{path} has no section {opening}")
    with whole_file(path) as stream:
        stream.write(content.encode())
