import pytest

from support.upstream import KEY, configure
from support.webhooks import TOPIC, Discord, Ntfy


@pytest.fixture
def key(monkeypatch):
    monkeypatch.setenv("PERPLEXITY_API_KEY", KEY)


@pytest.fixture
def discord(upstream, monkeypatch):
    with Discord() as server:
        configure(daily_summary_time="off")
        monkeypatch.setenv("PERPLEXITY_TRAY_DISCORD_WEBHOOK_URL", server.url)
        yield server


@pytest.fixture
def ntfy(upstream, monkeypatch):
    with Ntfy() as server:
        configure(daily_summary_time="off")
        monkeypatch.setenv("PERPLEXITY_TRAY_NTFY_URL", server.origin)
        monkeypatch.setenv("PERPLEXITY_TRAY_NTFY_TOPIC", TOPIC)
        yield server
