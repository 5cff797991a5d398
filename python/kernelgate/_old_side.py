"""Under `kernelgate run --against`, finds new code that stands in for the old.

Both sides would then run the same, and the gate could never fail.
"""

import filecmp
import importlib.machinery
import importlib.metadata
import json
import os
import sys
import sysconfig
import urllib.parse
from pathlib import Path

from ._folders import FIRST_FOLDER, package_folders


def _loaded_files() -> dict[Path, str]:
    files = {}
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(file, str) and os.path.isabs(file):
            files[Path(file).resolve()] = name
    return files


def _is_within(path: Path, folders: list[str]) -> bool:
    return any(path.is_relative_to(Path(folder).resolve()) for folder in folders)


def _imported_from(new: Path, old: Path) -> str | None:
    # An environment, or one checkout, may lie within the other checkout.
    allowed = [*package_folders(), *(sysconfig.get_path(part) for part in ("stdlib", "scripts"))]
    if not new.is_relative_to(old):
        allowed.append(str(old))
    for file, name in _loaded_files().items():
        if file.is_relative_to(new) and not _is_within(file, allowed):
            return f"imported '{name}' from the new checkout, {file}"
    return None


def _installed_from(new: Path, old: Path) -> str | None:
    loaded = _loaded_files()
    for package in importlib.metadata.distributions():
        url = json.loads(package.read_text("direct_url.json") or "{}").get("url", "")
        source = Path(urllib.parse.unquote(urllib.parse.urlparse(url).path))
        is_old = source.is_relative_to(old) and not new.is_relative_to(old)
        if not source.is_relative_to(new) or is_old or package.name == "kernelgate":
            continue
        for file in package.files or ():
            if name := loaded.get(Path(file.locate()).resolve()):
                return f"imported '{name}', which pip installed from the new checkout"
    return None


def _copied_from(new: Path, old: Path) -> str | None:
    """An install by name does not record its source, so the files themselves are compared."""
    installed = [Path(folder).resolve() for folder in package_folders()]
    modules = {
        file.relative_to(folder): (file, name)
        for file, name in _loaded_files().items()
        for folder in installed
        if file.is_relative_to(folder) and "kernelgate" not in name.partition(".")[0]
    }
    tops = {path.parts[0] for path in modules}
    for root in {path.parent for path in (*new.glob("*"), *new.glob("*/*")) if path.name in tops}:
        for path, (file, name) in modules.items():
            now, was = root / path, old / root.relative_to(new) / path
            if now.is_file() and was.is_file() and _is_same(file, now) and not _is_same(file, was):
                return f"imported '{name}' from {file}, which is a copy of the new {now}"
    return None


def _is_same(file: Path, other: Path) -> bool:
    return filecmp.cmp(file, other, shallow=False)


def _shadowing() -> str | None:
    elsewhere = [it for it in sys.path if not Path(it).resolve().is_relative_to(FIRST_FOLDER)]
    installed = package_folders()
    for file, name in _loaded_files().items():
        if "." in name or name in ("conftest", "test", "tests") or _is_within(file, installed):
            continue
        if file.is_relative_to(FIRST_FOLDER) and not _is_within(file, [sys.prefix]):
            other = importlib.machinery.PathFinder.find_spec(name, [*installed, *elsewhere])
            if other and other.origin:
                return f"imported '{name}' from {file}, in the place of its own {other.origin}"
    return None


def _from_another_commit(builds: Path) -> str | None:
    own = Path(os.environ.get("KERNELGATE_OLD_CHECKOUT", os.devnull))
    if _imported_from(builds, own) or _installed_from(builds, own):
        return (
            f"A package is installed from another commit's build in {builds}. Install yours again, "
            "and give --build a command that builds in place."
        )
    return None


def find_new_code() -> str | None:
    """Returns the error, if there is one."""
    builds = os.environ.get("KERNELGATE_BUILDS")
    if builds and (problem := _from_another_commit(Path(builds))):
        return problem
    environment = os.environ.get("KERNELGATE_OLD_ENVIRONMENT")
    found: str | None
    if new := os.environ.get("KERNELGATE_NEW_CHECKOUT"):
        tops = Path(new), Path(os.environ["KERNELGATE_OLD_CHECKOUT"])
        found = _imported_from(*tops) or _installed_from(*tops) or _copied_from(*tops)
        remedy = "Install the old code into an environment of its own, and give that to --against."
    elif environment and not os.path.samefile(environment, sys.prefix):
        found = f"ran in the environment {sys.prefix}, not in {environment}"
        remedy = "A copied environment's scripts do that. Use `python -m pytest`, or make it anew."
    else:
        found = _shadowing() if environment else None
        remedy = "Run from a folder that does not hold that module."
    return f"The old side {found}. {remedy}" if found else None
