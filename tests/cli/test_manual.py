"""The shell examples of docs/command-line.md, in order, in an empty folder."""

import doctest
import re
import shlex
from pathlib import Path

from tests.test_docs import ROOT, blocks


def test_shell_examples(run):
    text = "".join(blocks(ROOT / "docs" / "command-line.md", "console"))
    _, *examples = re.split(r"^\$ ", re.sub(r"\\\n\s*", "", text), flags=re.M)
    assert len(examples) > 10
    for example in examples:
        command, _, expected = example.partition("\n")
        match shlex.split(command):
            case ["sosproof", *args, ">", name]:
                result = run(*args)
                assert result.exit_code == 0
                Path(name).write_text(result.stdout, encoding="utf-8")
                shown = result.stderr
            case ["sosproof", *args]:
                result = run(*args)
                shown = result.output
            case ["echo", "$?"]:
                shown = f"{result.exit_code}\n"
            case ["cat", name]:  # how the page brings in a file
                Path(name).write_text(expected, encoding="utf-8")
                continue
            case ["python", "-c", code]:
                exec(code, {})
                shown = ""
            case _:
                raise AssertionError(f"Cannot run {command}")
        assert doctest.OutputChecker().check_output(expected, shown, doctest.ELLIPSIS), shown
