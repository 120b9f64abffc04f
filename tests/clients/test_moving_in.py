"""Taking over from a Perplexity server that has its key in a client's file."""

import json

import pytest

from mcp_host.cli.main import main
from mcp_host.clients.catalog import CLIENTS
from mcp_host.clients.connections import State, connect, status
from support.clients import OFFICIAL_SERVER, given, servers_in
from support.upstream import KEY

CURSOR, CODEX = CLIENTS["cursor"], CLIENTS["codex"]
STORED = {("perplexity-tray", "api-key"): KEY}
PROJECT = {"mcpServers": {"perplexity": OFFICIAL_SERVER}}
TASKS = {"command": "npx", "args": ["task-master-ai"], "env": {"PERPLEXITY_API_KEY": KEY}}


@pytest.fixture
def command(upstream, memory_keyring, capsys):
    def run(*arguments):
        exit_code = main(arguments)
        said = "".join(capsys.readouterr())
        assert "pplx-" not in said
        return exit_code, said

    return run


def files_with_key(home):
    return [p for p in home.rglob("*") if p.is_file() and KEY.encode() in p.read_bytes()]


@pytest.mark.parametrize(
    ("client", "content"),
    [
        (CURSOR, {"perplexity": OFFICIAL_SERVER}),
        (CURSOR, {"search": OFFICIAL_SERVER}),
        (
            CURSOR,
            {"p": {"url": "https://api.perplexity.ai/mcp", "headers": {"A": f"Bearer {KEY}"}}},
        ),
        (
            CODEX,
            b'[mcp_servers.perplexity]\ncommand = "npx"\n\n[mcp_servers.perplexity.env]\n'
            b'PERPLEXITY_API_KEY = "%s"\n' % KEY.encode(),
        ),
        (CLIENTS["claude-code"], json.dumps({"projects": dict.fromkeys("ab", PROJECT)}).encode()),
    ],
    ids=["same name", "another name", "remote", "toml", "in Claude Code's projects"],
)
def test_the_key_ends_in_the_keyring_and_in_no_file(command, memory_keyring, home, client, content):
    path = given(client, content)
    command("connect", client.id)
    assert "--move-key" in command("clients")[1]
    assert "would move" in command("connect", client.id, "--move-key", "--dry-run")[1]
    assert (path in files_with_key(home), memory_keyring) == (True, {})

    assert command("connect", client.id, "--move-key")[0] == 0
    assert (files_with_key(home), memory_keyring) == ([], STORED)
    assert list(servers_in(client)) == ["perplexity"]
    assert status(client).state is State.CONFIGURED


def test_a_backup_that_holds_a_key_is_said_to():
    given(CURSOR, {"search": OFFICIAL_SERVER})
    assert "in the backup too" in connect(CURSOR).message


def test_a_server_that_merely_uses_the_key_stays(command):
    given(CURSOR, {"tasks": TASKS})
    assert "no Perplexity server" in command("connect", "cursor", "--move-key")[1]
    given(CURSOR, {"tasks": TASKS, "perplexity": OFFICIAL_SERVER})
    assert "still there and in the backup" in command("connect", "cursor", "--move-key")[1]
    assert servers_in(CURSOR)["tasks"] == TASKS


@pytest.mark.parametrize("obstacle", ["revoked key", "read-only", "no keyring", "demo"])
def test_a_move_that_cannot_finish_changes_nothing(command, memory_keyring, monkeypatch, obstacle):
    key = KEY[:-1] + "x" if obstacle == "revoked key" else KEY
    path = given(CURSOR, {"perplexity": {**OFFICIAL_SERVER, "env": {"PERPLEXITY_API_KEY": key}}})
    original = path.read_bytes()
    if obstacle == "read-only":
        path.chmod(0o400)
    if obstacle == "no keyring":
        monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    demo = ["--demo"] if obstacle == "demo" else []
    assert command(*demo, "connect", "cursor", "--move-key")[0] == 1
    assert (path.read_bytes(), memory_keyring) == (original, {})
