"""Running real Lean, for the tests and the benchmark."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

LEAN = os.environ.get("SOSPROOF_LEAN") or shutil.which("lean")
MEGABYTES = 8000
PROOF = "/-! ## The proof -/"


def complaints(source, timeout=60):
    """All that Lean says of a file: nothing, if it accepts it."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "Proof.lean").write_text(source, encoding="utf-8")
        command = [LEAN, "-j1", f"--memory={MEGABYTES}", "Proof.lean"]
        done = subprocess.run(
            command, cwd=folder, capture_output=True, encoding="utf-8", timeout=timeout
        )
    return done.stdout + done.stderr or (
        f"exit status {done.returncode}" if done.returncode else ""
    )


def together(sources):
    """Several files as one, so that Lean checks the rules that they share only once."""
    parts = [source.split(PROOF) for source in sources]
    cases = [f"namespace Case{i}\n{proof}end Case{i}\n" for i, (_, proof) in enumerate(parts)]
    return parts[0][0] + "".join(cases)
