"""kernelgate's pytest plugin.

pytest loads it for every suite of the environment, so it is a package of its own: it imports
kernelgate only once a flag, a variable, `kernelgate run` or a test asks for it. Until then it
must also work with a pytest that is too old for the rest.
"""

from __future__ import annotations

import argparse
import itertools
import os
import re
from pathlib import Path

import pytest

from .earlier_result import remove_earlier_result
from .run import Run
from .xdist import Controller, Worker

# Those of the core, which reads them. The first of each pair names its value; a switch has none.
FLAGS = {
    "limit": ("TEXT", "a limit for every row, as in 'gpu_time <= 400us'; repeatable"),
    "limits": ("FILE", "a YAML file of limits; repeatable"),
    "out": ("FILE", "write the result file, with a row for every test"),
    "timeline": ("FILE", "write one call of each row as Chrome trace JSON"),
    "cache": ("hot|cold", "the state of L2 before each call"),
    "warmup": ("TIME", "call each body for this long before sampling"),
    "max_time": ("TIME", "cap the wall time of sampling each body"),
    "precision": ("PERCENT", "stop once a time is known this closely; 0.5%% by default"),
    "samples": ("N", "take this many samples instead of stopping on precision"),
    "counters": ("A,B", "read these hardware counters; or all the named ones, or none"),
    "device": ("N", "the CUDA device to start on"),
    "trace": ("on|off", "off: leave the bodies unmeasured, for Nsight or compute-sanitizer"),
    "explain": ("", "say what bounds each kernel, and what to try"),
    "required": ("", "fail instead of skipping where there is no GPU"),
    "strict": ("", "fail what is only unsure"),
    "allow_idle_processes": ("", "trust times while another process holds the GPU but is idle"),
}

current_run: Run | None = None


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    remove_earlier_result(pluginmanager.get_plugin("pytestconfig"))  # No hook is earlier.
    group = parser.getgroup("kernelgate", "measuring and gating GPU work")
    for name, (value, text) in FLAGS.items():
        # The core's messages have the second spelling.
        spellings = (f"--gpu-{name.replace('_', '-')}", f"--gpu_{name}")
        place = f"kernelgate_{name}"
        if value:
            group.addoption(*spellings, dest=place, help=text, action="append", metavar=value)
        else:
            group.addoption(*spellings, dest=place, help=text, action="count")


def _flags(options: argparse.Namespace) -> list[str]:
    flags = []
    for name, (value, _) in FLAGS.items():
        given = getattr(options, f"kernelgate_{name}", None)
        if given:
            flags += [f"--gpu_{name}={one}" for one in given] if value else [f"--gpu_{name}"]
    return flags


def _environment_asks() -> bool:
    # `kernelgate run --ranges` wants the program whole.
    names = ["LIMIT", "LIMITS", "OUT", "TIMELINE"]
    if not os.environ.get("KERNELGATE_RUN_RANGES"):
        names.append("RUN_FOLDER")
    return any(os.environ.get(f"KERNELGATE_{name}") for name in names)


def _refuse_paths_that_moved_the_root(config: pytest.Config) -> None:
    """pytest chooses its root before it knows our flags, and takes their files for tests."""
    here = config.invocation_params.dir
    words = config.invocation_params.args
    tests = [(here / path.partition("::")[0]).resolve() for path in config.option.file_or_dir]
    around_tests = Path(os.path.commonpath(tests or [here]))
    if config.option.rootdir or (config.inipath and around_tests.is_relative_to(config.rootpath)):
        return
    for flag, value in itertools.pairwise(map(str, words)):
        if not re.fullmatch("--gpu[-_](limits|out|timeline)", flag):
            continue
        file = (here / value).resolve()
        folder = around_tests if around_tests.is_dir() else around_tests.parent
        if file.exists() and not file.is_relative_to(here) and not file.is_relative_to(folder):
            raise pytest.UsageError(
                f"pytest takes '{value}' for a test, which changes the names of all rows. "
                f"Write {flag}={value}."
            )


def _begin(config: pytest.Config, options: argparse.Namespace) -> Run:
    global current_run
    if current_run is None or current_run.config is not config:
        outer = current_run
        current_run = Run(config, _flags(options))

        def restore() -> None:
            global current_run
            current_run = outer

        config.add_cleanup(restore)
        if current_run.flags or _environment_asks():
            current_run.use()
    return current_run


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    # A conftest may already start CUDA, or measure.
    _begin(early_config, early_config.known_args_namespace)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "gpu_untraced: kernelgate does not trace this test whole, as it needs CUPTI"
    )
    # With --help, pytest does not read the rest of its command line.
    if not hasattr(config, "workerinput") and not config.option.help:
        _refuse_paths_that_moved_the_root(config)
    run = _begin(config, config.option)
    config.pluginmanager.register(run)
    if hasattr(config, "workerinput"):
        config.pluginmanager.register(Worker(run, config))
    elif config.pluginmanager.hasplugin("xdist"):
        config.pluginmanager.register(Controller(run))
