"""cheriscope installed away from its checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

from support.commands import CHECKOUT

pytestmark = pytest.mark.slow

SOURCES = ("benchmarks", "docs", "micropython-cheri", "patches", "profiling", "toolchain")


def call(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def as_wheel(source):
    call(sys.executable, "-m", "build", "--no-isolation", "--outdir", source.parent, source)
    return next(source.parent.glob("*.whl"))


def as_git_url(source):
    git = ("git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.org")
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message=All"]):
        call(*git, *arguments)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [as_wheel, pytest.param(as_git_url, marks=pytest.mark.full)])
def test_an_installed_copy_profiles_without_its_source(tmp_path, package):
    source, site = tmp_path / "source", tmp_path / "site"
    for name in SOURCES:
        shutil.copytree(CHECKOUT / name, source / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(CHECKOUT / name, source)
    offline = ("--no-deps", "--no-index", "--no-build-isolation")
    call(sys.executable, "-m", "pip", "install", *offline, "--target", site, package(source))
    shutil.rmtree(source)

    # Without `site`, the editable install is out of sight, while the libraries stay on the path.
    path = os.pathsep.join([str(site), sysconfig.get_path("purelib")])
    command = (sys.executable, "-S", site / "bin/cheriscope", "profile", "pystone", "--size=small")
    printed = call(*command, "--json", cwd=tmp_path, env={**os.environ, "PYTHONPATH": path})
    assert [mode["mode"] for mode in json.loads(printed)["modes"]] == ["hybrid", "purecap", "c18n"]
    assert (tmp_path / "flamegraphs/pystone/index.html").exists()
