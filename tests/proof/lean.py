"""Running real Lean, for the tests and the benchmark."""

import os
import resource
import shutil
import subprocess
import tempfile
from pathlib import Path

LEAN = os.environ.get("SOSPROOF_LEAN") or shutil.which("lean")
MEGABYTES = 8000


def complaints(source, seconds=600):
    """All that Lean says of a file: nothing, if it accepts it within that much processor time."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "Proof.lean").write_text(source, encoding="utf-8")
        done = subprocess.run(
            [LEAN, "-j1", f"--memory={MEGABYTES}", "Proof.lean"],
            cwd=folder,
            capture_output=True,
            encoding="utf-8",
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds)),
        )
    stopped = f"stopped with status {done.returncode}, under a limit of {seconds} s\n"
    return stopped * (done.returncode not in (0, 1)) + done.stdout + done.stderr
