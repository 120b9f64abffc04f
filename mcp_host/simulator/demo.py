"""Points the app at the built-in simulator, and away from the real key."""

from dataclasses import replace

from mcp_host.config.credentials import VARIABLES
from mcp_host.config.sources import Configuration
from mcp_host.simulator.api import Simulator
from mcp_host.system.listener import Listener, bind

_KEY = "demo-key-for-the-simulator"
_RUN_SECONDS = {"fast": 0.3, "medium": 1.5, "high": 4.0}


class Demo:
    """The simulator on a port of its own, and the settings that lead to it."""

    note = "Demo: this is simulated by Perplexity Tray, and is not a real answer."

    async def start(self) -> None:
        app = Simulator(_KEY, _RUN_SECONDS).app
        self._listener = await Listener.start(app, bind("127.0.0.1", 0))

    async def stop(self) -> None:
        await self._listener.stop()

    def redirect(self, real: Configuration) -> Configuration:
        fixed = {"base_url": self._listener.url, "backend": "agent", "proxy": "none"}
        return replace(
            real,
            settings=real.settings.model_copy(update=fixed),
            overrides={**real.overrides, **dict.fromkeys(fixed, "--demo")},
            environment={**real.environment, **dict.fromkeys(VARIABLES.values(), _KEY)},
        )
