"""What a launched app gets of its client's variables."""

import pytest

from mcp_host.bridge.environment import app_environment

KEY = {"PERPLEXITY_API_KEY": "from-the-client"}
LOCAL, REMOTE = "http://127.0.0.1:8765", "https://elsewhere.invalid"


@pytest.fixture
def handed_on(monkeypatch):
    def of(variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        environment = app_environment()
        return {name: environment[name] for name in variables if name in environment}

    return of


def test_only_what_is_listed_passes(handed_on):
    usual = ("LC_ALL", "TZ", "DISPLAY", "APPDATA", "https_proxy", "PERPLEXITY_TRAY_PORT", *KEY)
    others = ("PYTHONPATH", "SSL_CERT_FILE", "LD_LIBRARY_PATH", "QT_PLUGIN_PATH", "GITHUB_TOKEN")
    settings = ("PERPLEXITY_PROXY", "PERPLEXITY_TRAY_CA_FILE", "PERPLEXITY_TRAY_TOKEN")
    assert tuple(handed_on(dict.fromkeys((*usual, *others, *settings), "x"))) == usual


@pytest.mark.parametrize(
    "name", ["PERPLEXITY_BASE_URL", "PERPLEXITY_API_BASE_URL", "perplexity_tray_base_url"]
)
@pytest.mark.parametrize(
    ("address", "others", "passes"),
    [
        (LOCAL, KEY, True),
        ("http://[::1]:1/v1", KEY, True),
        (LOCAL, {}, False),
        (LOCAL, {"PERPLEXITY_API_KEY": '" "'}, False),
        (LOCAL, {**KEY, "PERPLEXITY_TRAY_BASE_URL": REMOTE}, False),
        (REMOTE, {}, False),
        (REMOTE, KEY, False),
        ("http://127.0.0.1.elsewhere.invalid", KEY, False),
        ("http://localhost@elsewhere.invalid", KEY, False),
    ],
)
def test_an_address_passes_only_on_loopback_with_its_key(handed_on, name, address, others, passes):
    variables = {name: address, **others}
    assert handed_on(variables) == (variables if passes else {})
