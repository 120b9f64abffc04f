"""Installs the .deb from dist/ on a minimal Debian 12, runs the smoke test there, and purges it.

Run it as root, with debootstrap installed. The desktop and the keyring stay outside, so that the
new system gets nothing but what the package's Depends names.
"""

import argparse
import asyncio
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from mcp import Client, StdioServerParameters
from smoke import QUESTION, ROOT, passed

from mcp_host import __version__
from mcp_host.config.settings_file import write_values
from mcp_host.system.app_lock import is_running
from support.app import answer_of, assert_cited
from support.desktop import Session
from support.processes import Processes
from support.throwaway import throwaway_home
from support.upstream import CREATE, KEY, FakePerplexity

PROGRAM = "/opt/perplexity-tray/perplexity-tray"
# The mounts last only as long as each command, so deleting the system cannot reach through them.
ENTER = 'mount --bind /tmp "$0/tmp" && mount -t proc proc "$0/proc" && exec chroot "$0" "$@"'


def upgrade(through, install, earlier, package):
    """Use the earlier release, then install ours while a client holds its bridge."""
    with throwaway_home() as home, Processes() as processes, FakePerplexity() as upstream:
        desktop = Session(processes, home / "runtime")
        desktop.start_bus()
        desktop.start_keyring()
        write_values(home / ".perplexity-tray/settings.toml", {"base_url": upstream.url, "port": 0})

        def command(*arguments, stdin=""):
            return desktop.run(*through, PROGRAM, *arguments, stdin=stdin).stdout

        async def ask(question, meanwhile=lambda: None):
            program, *arguments = [*through, PROGRAM, "bridge"]
            bridge = StdioServerParameters(command=program, args=arguments, env=desktop.env)
            async with Client(bridge) as client:
                result = await client.call_tool("perplexity_ask", {"query": question})
                assert_cited("perplexity_ask", answer_of(result))
                await asyncio.to_thread(meanwhile)

        install(earlier)
        old_version = command("--version").split()[-1]
        assert old_version != __version__
        command("key", "set", stdin=KEY)
        asyncio.run(ask(QUESTION, meanwhile=lambda: install(package)))
        assert __version__ in command("--version")
        assert not is_running()
        asyncio.run(ask("And after the upgrade?"))
        assert upstream.seen(CREATE)[-1].headers["authorization"] == f"Bearer {KEY}"
        assert QUESTION in command("history")
        command("quit")
    passed(f"it upgrades {old_version} with a bridge running, and keeps key and history")


def trial(system, package, earlier):
    options = ["--variant=minbase", "bookworm", system]
    subprocess.run(["debootstrap", *options], check=True, stdout=subprocess.DEVNULL)
    enter = f"PATH=$PATH:/usr/sbin; {ENTER}"
    through = ["unshare", "--mount", "sh", "-c", enter, str(system)]
    variables = {"PATH": "/usr/bin:/sbin", "HOME": "/root", "DEBIAN_FRONTEND": "noninteractive"}

    home = system.with_name("home")

    def inside(*command):
        done = subprocess.run([*through, *command], env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def install(file):
        copy = shutil.copy(file, system.parent)
        inside("apt-get", "install", "--yes", "--no-install-recommends", copy)
        return copy

    def start_server():
        command = [*through, "perplexity-tray", "--home", home, "serve", "--port", "0"]
        server = subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True)
        assert server.stdout.readline().startswith("Serving")
        return server

    def ours():
        return [*system.rglob("*perplexity*")]

    inside("apt-get", "update")
    copy = install(package)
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
    if earlier:
        upgrade(through, install, earlier, package)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--earlier", type=Path, help="an earlier release's .deb, to upgrade")
    arguments = parser.parse_args()
    packages = list(ROOT.glob(f"dist/perplexity-tray_{__version__}_*.deb"))
    if not packages or os.geteuid() or not shutil.which("debootstrap"):
        sys.exit(
            "This needs root, debootstrap, and the .deb of `python3 packaging/build.py linux`."
        )
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder).chmod(0o755)  # apt reads the package as another user
        trial(Path(folder, "system"), packages[0], arguments.earlier)
