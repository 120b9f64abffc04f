"""Points the app at the built-in simulator, and away from the real key."""

from dataclasses import replace
from typing import Self

from mcp_host.config.credentials import VARIABLES
from mcp_host.config.sources import Configuration
from mcp_host.models.question import Answer
from mcp_host.simulator.api import Simulator
from mcp_host.system.listener import Listener, bind

_NOTE = "Demo: this is simulated by Perplexity Tray, and is not a real answer."
_KEY = "demo-key-for-the-simulator"
_RUN_SECONDS = {"fast": 0.3, "medium": 1.5, "high": 4.0}


class Demo:
    def __init__(self, listener: Listener) -> None:
        self.listener = listener

    @classmethod
    async def start(cls) -> Self:
        return cls(await Listener.start(Simulator(_KEY, _RUN_SECONDS).app, bind("127.0.0.1", 0)))

    def redirect(self, real: Configuration) -> Configuration:
        fixed = {"base_url": self.listener.url, "backend": "agent", "proxy": "none"}
        return replace(
            real,
            settings=real.settings.model_copy(update=fixed),
            overrides={**real.overrides, **dict.fromkeys(fixed, "--demo")},
            environment={**real.environment, **dict.fromkeys(VARIABLES.values(), _KEY)},
        )

    def mark(self, answer: Answer) -> Answer:
        return answer.with_note(_NOTE)
