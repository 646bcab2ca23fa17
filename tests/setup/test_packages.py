"""The installer, on a PATH that holds only stand-ins for apt-get, conda, sudo and id."""

import shutil
import subprocess

import pytest

from support.commands import CHECKOUT

SCRIPT = CHECKOUT / "profiling/cheriscope/system/packages.sh"
APT_GET = """echo "apt-get $*" >&2
case $* in *install*) for tool in clang-format-19 clang-tidy-19; do
    : >"$PATH/$tool"; /bin/chmod +x "$PATH/$tool"; done ;; esac"""


CONDA = """echo "conda $*" >&2
/bin/mkdir -p "$5/bin" "$5/conda-meta" """


def install(folder, programs, group="lint", action="install", **environment):
    if not (folder / "env").exists():
        (folder / "env").symlink_to(shutil.which("env"))
    for name, body in programs.items():
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    command = ["/bin/sh", SCRIPT, action, group]
    env = {"PATH": str(folder), "CHERISCOPE_CACHE": str(folder / "a cache"), **environment}
    return subprocess.run(command, env=env, capture_output=True, text=True, check=False)


def test_root_is_told_first_and_gets_only_what_is_missing(tmp_path):
    result = install(tmp_path, {"id": "echo 0", "apt-get": APT_GET, "clang-tidy-19": ""})
    announcement, _update, installation = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (0, "")
    assert announcement == "cheriscope: installing with apt-get: clang-format-19"
    assert installation.endswith(" install clang-format-19")


def test_other_users_go_through_sudo(tmp_path):
    programs = {"id": "echo 1000", "apt-get": APT_GET, "sudo": 'echo sudo >&2; exec "$@"'}
    result = install(tmp_path, programs)
    assert result.returncode == 0
    assert result.stderr.splitlines().count("sudo") == 2


def test_nothing_runs_when_nothing_is_missing(tmp_path):
    result = install(tmp_path, {"apt-get": APT_GET, "clang-tidy-19": "", "clang-format-19": ""})
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("programs", "environment", "cause"),
    [
        ({"id": "echo 0"}, {}, "no apt"),
        ({"id": "echo 1000", "apt-get": APT_GET}, {}, "no sudo"),
        ({"id": "echo 0", "apt-get": "exit 100"}, {}, "apt-get failed"),
        ({"id": "echo 0", "apt-get": "exit 0"}, {}, "still missing"),
        ({"id": "echo 0", "apt-get": APT_GET}, {"CHERISCOPE_PACKAGES": "list"}, "forbids"),
        ({"id": "echo 0"}, {"CHERISCOPE_PACKAGES": "conda"}, "none of micromamba, mamba and conda"),
        ({"id": "echo 0", "conda": CONDA}, {}, "conda-forge does not have all"),
    ],
)
def test_what_cannot_be_installed_is_listed(tmp_path, programs, environment, cause):
    result = install(tmp_path, programs, **environment)
    assert result.returncode == 1
    assert cause in result.stderr
    assert "their equivalents: clang-format-19 clang-tidy-19\n" in result.stderr


@pytest.mark.parametrize(
    ("programs", "environment"),
    [
        ({"id": "echo 0", "micromamba": CONDA}, {}),
        ({"id": "echo 1000", "apt-get": APT_GET, "sudo": "exit 1", "mamba": CONDA}, {}),
        (
            {"id": "echo 0", "apt-get": APT_GET, "conda": CONDA, "valgrind": ""},
            {"CHERISCOPE_PACKAGES": "conda"},
        ),
    ],
)
def test_conda_serves_where_apt_cannot_or_where_it_is_chosen(tmp_path, programs, environment):
    result = install(tmp_path, programs, "measure", **environment)
    prefix = tmp_path / "a cache/conda"
    assert result.returncode == 0
    assert result.stderr.splitlines()[1:] == [
        f"conda create --quiet --yes --prefix {prefix} --override-channels --channel conda-forge"
        " valgrind time"
    ]
    assert install(tmp_path, {}, "measure", **environment).stderr == ""
    assert "conda install" in install(tmp_path, {}, "speed", **environment).stderr
    assert install(tmp_path, {}, action="path").stdout == f"{prefix}/bin:{tmp_path}\n"


def test_ubuntu_has_its_own_names(tmp_path):
    (tmp_path / "os-release").write_text('ID=linuxmint\nID_LIKE="ubuntu debian"\n')
    release = {"CHERISCOPE_OS_RELEASE": str(tmp_path / "os-release")}
    names = install(tmp_path, {}, "perf test", "survey", **release).stdout.split()[::3]
    assert names[:3] == ["linux-tools-generic", "chromium-browser", "firefox"]
