import json
import stat
from pathlib import Path

import pytest

from mcp_host.clients.catalog import CLIENTS, Computer
from mcp_host.clients.connections import State, connect, disconnect, status
from mcp_host.errors import ClientConfigError, EntryConflict
from support.processes import COMMAND, run

CLAUDE, CURSOR, VSCODE = (CLIENTS[name] for name in ("claude-desktop", "cursor", "vscode"))
CLAUDE_FILE = "Claude/claude_desktop_config.json"
PACKAGE = "AppData/Local/Packages/Claude_pzs8sxrjxfjjc"
PRIVATE = f"{PACKAGE}/LocalCache/Roaming/{CLAUDE_FILE}"
PLAIN = f"AppData/Roaming/{CLAUDE_FILE}"


def given(client, content):
    [path] = client.files(Computer())
    path.parent.mkdir(parents=True, exist_ok=True)
    if content is not None:
        path.write_bytes(content)
    return path


@pytest.mark.parametrize(
    ("client", "system", "expected"),
    [
        (CLAUDE, "darwin", f"Library/Application Support/{CLAUDE_FILE}"),
        (CLAUDE, "win32", PLAIN),
        (CLAUDE, "linux", f".config/{CLAUDE_FILE}"),
        (CURSOR, "darwin", ".cursor/mcp.json"),
        (CURSOR, "win32", ".cursor/mcp.json"),
        (CURSOR, "linux", ".cursor/mcp.json"),
        (VSCODE, "darwin", "Library/Application Support/Code/User/mcp.json"),
        (VSCODE, "win32", "AppData/Roaming/Code/User/mcp.json"),
        (VSCODE, "linux", ".config/Code/User/mcp.json"),
    ],
)
def test_each_system_gets_the_entry_where_the_client_reads_it(home, client, system, expected):
    connect(client, computer=Computer(system, home, {}))
    servers = json.loads((home / expected).read_bytes())[client.servers_key]
    assert servers == {
        "perplexity": {
            **({"type": "stdio"} if client is VSCODE else {}),
            "command": COMMAND[0],
            "args": [*COMMAND[1:], "bridge", "--client", client.id],
        }
    }


@pytest.mark.parametrize(
    ("existing", "expected"),
    [([], [PRIVATE]), ([PLAIN], [PLAIN]), ([PRIVATE], [PRIVATE]), ([PRIVATE, PLAIN],) * 2],
)
def test_a_packaged_claude_desktop_never_has_its_servers_hidden(home, existing, expected):
    (home / PACKAGE).mkdir(parents=True)
    for name in existing:
        (home / name).parent.mkdir(parents=True)
        (home / name).write_text("{}")
    assert CLAUDE.files(Computer("win32", home, {})) == [home / name for name in expected]


def test_the_entry_is_written_in_the_files_own_style(monkeypatch):
    monkeypatch.setattr("mcp_host.paths.launch_command", lambda: ["/Zoë/perplexity-tray"])
    before = '\ufeff{\n\t// mine\n\t"servers": {\n\t\t"a": {"url": "http://x//y"} // keep\n\t}\n}'
    path = given(VSCODE, before.replace("\n", "\r\n").encode())
    change = connect(VSCODE)
    ours = (
        '}, // keep\n\t\t"perplexity": {\n\t\t\t"type": "stdio",\n'
        '\t\t\t"command": "/Zoë/perplexity-tray",\n\t\t\t"args": [\n'
        '\t\t\t\t"bridge",\n\t\t\t\t"--client",\n\t\t\t\t"vscode"\n\t\t\t]\n\t\t}'
    )
    assert path.read_bytes() == before.replace("} // keep", ours).replace("\n", "\r\n").encode()
    [backup] = change.backups
    assert backup.read_bytes() == before.replace("\n", "\r\n").encode()
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    "original",
    [
        None,
        b"",
        b"// only a comment",
        b"{}",
        b'{"servers": null}',
        b'{"servers":{"a":{}},"inputs":[1,2,],}',
        b'{"servers": {"old": {}}, "servers": {/* last wins */}}',
    ],
)
def test_connect_is_idempotent_and_disconnect_restores_the_bytes(original):
    path = given(VSCODE, original)
    connect(VSCODE)
    assert status(VSCODE).state is State.CONFIGURED
    connected = path.read_bytes()
    assert connect(VSCODE).backups == ()
    assert path.read_bytes() == connected
    disconnect(VSCODE)
    assert (path.read_bytes() if path.exists() else None) == original


def test_disconnect_keeps_what_was_added_since():
    path = given(CURSOR, b'{\n  "mcpServers": {\n    "a": {}\n  }\n}\n')
    connect(CURSOR)
    path.write_bytes(path.read_bytes().replace(b'"a": {}', b'"a": {}, "b": {}'))
    disconnect(CURSOR)
    assert path.read_bytes() == b'{\n  "mcpServers": {\n    "a": {}, "b": {}\n  }\n}\n'


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{\n  "a": 1\n  "b": 2\n}', "line 3, column 3"),
        (b"{ // note\n}", "does not allow comments"),
        (b"[]", "does not hold a JSON object"),
        ("{}".encode("utf-16"), "not UTF-8"),
        (b"[" * 100_000, "levels of nesting"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_does_not_parse_is_left_alone(content, cause):
    path = given(CLAUDE, content)
    with pytest.raises(ClientConfigError, match=cause):
        connect(CLAUDE)
    assert path.read_bytes() == content
    assert status(CLAUDE).state is State.UNREADABLE


def test_links_and_permissions_stay_and_read_only_is_respected(home):
    path, real = given(CURSOR, None), home / "dotfiles.json"
    real.write_text("{}")
    path.symlink_to(real)
    real.chmod(0o440)
    with pytest.raises(ClientConfigError, match="read-only"):
        connect(CURSOR)
    real.chmod(0o640)
    connect(CURSOR)
    assert path.is_symlink()
    assert "perplexity" in real.read_text()
    assert stat.S_IMODE(real.stat().st_mode) == 0o640


def test_another_perplexity_server_is_never_touched_unasked():
    original = b'{"mcpServers": {"perplexity": {"command": "npx", "env": {"K": "old key"}}}}'
    path = given(CURSOR, original)
    with pytest.raises(EntryConflict):
        connect(CURSOR)
    disconnect(CURSOR)
    assert path.read_bytes() == original
    assert "in the backup" in connect(CURSOR, replace=True).message
    assert b"old key" not in path.read_bytes()


def test_repair_keeps_the_users_own_fields():
    entry = {"command": "/moved/perplexity-tray", "args": ["bridge"], "disabled": True}
    path = given(CURSOR, json.dumps({"mcpServers": {"perplexity": entry}}).encode())
    assert status(CURSOR).state is State.NEEDS_REPAIR
    connect(CURSOR)
    repaired = json.loads(path.read_bytes())["mcpServers"]["perplexity"]
    assert (repaired["command"], repaired["disabled"]) == (COMMAND[0], True)


def test_on_the_command_line_one_failure_stops_no_other(tmp_path):
    given(CLAUDE, b"{oops")
    elsewhere = {"PERPLEXITY_TRAY_HOME": str(tmp_path / "elsewhere")}
    done = run("connect", "claude-desktop", "emacs", "Cursor", **elsewhere)
    assert done.returncode == 1
    assert "line 1, column 2" in done.stderr
    assert "no client emacs" in done.stderr
    listed = {
        found["id"]: found for found in json.loads(run("clients", "--json", **elsewhere).stdout)
    }
    assert listed["claude-desktop"]["state"] == "unreadable"
    assert listed["cursor"]["state"] == "configured"
    assert listed["vscode"]["state"] == "not installed"
    entry = json.loads(Path(listed["cursor"]["files"][0]).read_bytes())["mcpServers"]["perplexity"]
    assert entry["args"][-2:] == ["--home", elsewhere["PERPLEXITY_TRAY_HOME"]]
