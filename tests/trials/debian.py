"""Installs the .deb from dist/ on a minimal Debian 12, runs the smoke test there, and purges it.

Run it as root, with debootstrap installed. The desktop and the keyring stay outside, so that the
new system gets nothing but what the package's Depends names.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from smoke import ROOT, passed

from mcp_host import __version__

PROGRAM = "/opt/perplexity-tray/perplexity-tray"
# The mounts last only as long as each command, so deleting the system cannot reach through them.
ENTER = 'mount --bind /tmp "$0/tmp" && mount -t proc proc "$0/proc" && exec chroot "$0" "$@"'


def trial(system, package):
    options = ["--variant=minbase", "bookworm", system]
    subprocess.run(["debootstrap", *options], check=True, stdout=subprocess.DEVNULL)
    enter = f"PATH=$PATH:/usr/sbin; {ENTER}"
    through = ["unshare", "--mount", "sh", "-c", enter, str(system)]
    variables = {"PATH": "/usr/bin:/sbin", "HOME": "/root", "DEBIAN_FRONTEND": "noninteractive"}

    home = system.with_name("home")

    def inside(*command):
        done = subprocess.run([*through, *command], env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def start_server():
        command = [*through, "perplexity-tray", "--home", home, "serve", "--port", "0"]
        server = subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True)
        assert server.stdout.readline().startswith("Serving")
        return server

    def ours():
        return [*system.rglob("*perplexity*")]

    inside("apt-get", "update")
    copy = shutil.copy(package, system.parent)
    inside("apt-get", "install", "--yes", "--no-install-recommends", copy)
    inside("dpkg", "--verify", "perplexity-tray")
    assert system / "usr/share/applications/perplexity-tray.desktop" in ours()
    assert not list(system.glob("usr/bin/python*"))
    passed("it installs, on a system with no Python")

    smoke = [
        sys.executable,
        ROOT / "tests/trials/smoke.py",
        PROGRAM,
        "--through",
        shlex.join(through),
    ]
    subprocess.run(smoke, check=True, env={**os.environ, "TMPDIR": "/tmp"})

    for step, name in (
        (("--install", copy), "an upgrade"),
        (("--purge", "perplexity-tray"), "a purge"),
    ):
        server = start_server()
        try:
            inside("dpkg", *step)
            assert server.wait(30) == 0
        finally:
            server.kill()
        passed(f"{name} first has the running server quit")
    assert not ours(), ours()
    passed("the purge leaves nothing behind")


if __name__ == "__main__":
    packages = list(ROOT.glob(f"dist/perplexity-tray_{__version__}_*.deb"))
    if not packages or os.geteuid() or not shutil.which("debootstrap"):
        sys.exit(
            "This needs root, debootstrap, and the .deb of `python3 packaging/build.py linux`."
        )
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder).chmod(0o755)  # apt reads the package as another user
        trial(Path(folder, "system"), packages[0])
