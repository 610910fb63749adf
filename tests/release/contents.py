"""Check that a wheel or an sdist holds the files that Git tracks for it, and no others."""

import re
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from pathlib import Path


def tracked(*patterns):
    listing = subprocess.check_output(["git", "ls-files", "-z", *patterns], encoding="utf-8")
    return set(listing.split("\0")[:-1])


def wheel_files(path):
    """Return the files found and those expected. The modules vary, and training proves them."""
    with zipfile.ZipFile(path) as wheel:
        found = {
            re.sub(r"^gramian-[^/]+\.dist-info/", "", name)
            for name in wheel.namelist()
            if not re.fullmatch(r"gramian/_(cpu|gramian_\w+)\.[\w-]+\.so", name)
        }
    package = {name.removeprefix("python/") for name in tracked("python")}
    licences = {f"licenses/{name}" for name in tracked("LICENSE", "*/COPYING*")}
    return found, package | licences | {"METADATA", "RECORD", "WHEEL", "entry_points.txt"}


def sdist_files(path):
    with tarfile.open(path) as sdist:
        found = {name.partition("/")[2] for name in sdist.getnames()}
    project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))
    excluded = project["tool"]["scikit-build"]["sdist"]["exclude"]
    return found, tracked(*(f":!{name.lstrip('/')}" for name in excluded)) | {"PKG-INFO"}


archive = Path(sys.argv[1])
found, expected = wheel_files(archive) if archive.suffix == ".whl" else sdist_files(archive)
if found != expected:
    sys.exit(
        f"{archive.name} lacks {sorted(expected - found)}, "
        f"and has the stray files {sorted(found - expected)}."
    )
print(f"{archive.name} has the right {len(found)} files.")
