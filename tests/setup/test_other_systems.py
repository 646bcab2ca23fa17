"""`make profile` from nothing, in a fresh Debian 13 tree: as root, and as a user without apt."""

import os
import re
import shutil
import ssl
import subprocess
from pathlib import Path

import pytest

from cheriscope.building.download import apt_mirrors
from cheriscope.programs.micropython.source import pristine_source
from support.commands import CHECKOUT

pytestmark = [
    pytest.mark.full,
    pytest.mark.skipif(os.geteuid() != 0, reason="debootstrap and chroot need root"),
]

NOBODY = 65534
# The mounts belong to a namespace of their own, and go with it.
ENTER = 'mount -t proc proc "$0/proc" && mount --rbind /dev "$0/dev" && exec chroot "$@"'


@pytest.fixture
def tree(tmp_path):
    """A minimal system with `make`, this machine's way to the network, and the checkout."""
    root = tmp_path / "debian"
    base = ("--variant=minbase", "--include=make,ca-certificates", "trixie")
    subprocess.run(["/usr/sbin/debootstrap", *base, root, apt_mirrors()[0]], check=True)
    for settings in filter(Path.exists, map(Path, ("/etc/hosts", "/etc/pip.conf"))):
        shutil.copyfile(settings, root / settings.relative_to("/"))
    shutil.copyfile(ssl.get_default_verify_paths().cafile, root / "etc/trusted.pem")
    listed = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard"], cwd=CHECKOUT)
    for name in map(os.fsdecode, listed.splitlines()):
        (root / "home/cheriscope" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(CHECKOUT / name, root / "home/cheriscope" / name)
    yield root
    shutil.rmtree(root)


def profile_pystone(root, user, *settings):
    environment = ["HOME=/home", "PATH=/usr/local/bin:/usr/sbin:/usr/bin", *settings]
    environment += [f"{name}=/etc/trusted.pem" for name in ("PIP_CERT", "SSL_CERT_FILE")]
    make = ["env", "-i", *environment, "make", "-C", "/home/cheriscope", "profile", "BENCH=pystone"]
    command = ["unshare", "--mount", "sh", "-c", ENTER, root, f"--userspec={user}:{user}", root]
    done = subprocess.run([*command, *make], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-3000:]
    ratio = re.search(r"purecap takes ([\d.]+)x the instructions of hybrid", done.stdout)
    assert 0.95 < float(ratio[1]) < 1.1
    assert (root / "home/cheriscope/flamegraphs/pystone/diff-c18n.svg").exists()
    return done.stderr


def test_debian_13_works_as_12_does(tree):
    assert "installing with apt-get: clang-19" in profile_pystone(tree, 0)


@pytest.mark.skipif(not shutil.which("micromamba"), reason="micromamba is not on the PATH")
def test_a_user_without_root_or_apt_gets_everything_from_conda_forge(tree):
    (tree / "usr/bin/apt-get").unlink()
    shutil.copy(shutil.which("micromamba"), tree / "usr/local/bin")
    shutil.copytree(pristine_source(), tree / "home/micropython")
    subprocess.run(["chown", "-R", str(NOBODY), tree / "home"], check=True)
    settings = ("MICROPYTHON_SRC=/home/micropython", "MAMBA_SSL_VERIFY=/etc/trusted.pem")
    assert "installing from conda-forge" in profile_pystone(tree, NOBODY, *settings)
