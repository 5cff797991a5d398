import json
import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

BIN = Path(sys.executable).parent


class Project:
    """A folder in which programs run as a user's would."""

    def __init__(self, folder):
        self.folder = folder
        self.import_path = [Path(__file__).parent]

    def install(self, packages):
        """Adds one of the sets of packages that ci/python keeps beside the environment."""
        self.import_path.append(Path(os.environ["OTHER_PACKAGES"], packages))

    def write(self, name, text):
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text).lstrip("\n"))

    def start(self, *command, **variables):
        hidden = ("KERNELGATE_", "PYTEST_XDIST_")
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(hidden)}
        ours = {
            "PATH": f"{BIN}:{os.environ['PATH']}",
            "PYTHONPATH": os.pathsep.join(map(str, self.import_path)),
            "PYTEST_PLUGINS": "simulated",
            "PYTHONDONTWRITEBYTECODE": "1",
            "CUDA_VISIBLE_DEVICES": "",
        }
        return subprocess.Popen(
            command,
            cwd=self.folder,
            env=inherited | ours | variables,
            text=True,
            errors="replace",
            # A shell has the tests ignore Ctrl-C when it runs them in the background.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )

    def run(self, *command, exits=0, **variables):
        """Returns the output, with each run of white space as one space."""
        with self.start(*command, **variables) as process:
            output = process.communicate()[0]
        assert process.returncode == exits, output
        return " ".join(output.split())

    def suite(self, tests, name="test_it.py"):
        head = "import kernelgate, os, pytest, time, simulated as gpu\n"
        self.write(name, head + textwrap.dedent(tests).lstrip("\n"))

    def rows(self, name="out.json"):
        return {
            row["name"]: row for row in json.loads((self.folder / name).read_text())["benchmarks"]
        }


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
