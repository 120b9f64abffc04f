"""Settles each setting from its sources: flag, environment, settings.toml, default."""

import logging
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from mcp_host import paths
from mcp_host.config import settings_file
from mcp_host.config.settings import Settings
from mcp_host.errors import SettingsError
from mcp_host.values import complaint

log = logging.getLogger(__name__)

# Names that other Perplexity servers use.
_ALIASES = {
    "PERPLEXITY_BASE_URL": "base_url",
    "PERPLEXITY_PROXY": "proxy",
    "PERPLEXITY_TIMEOUT_MS": "timeout_seconds",
    "PERPLEXITY_LOG_LEVEL": "log_level",
}
# Too general to obey in a desktop session, where PORT may be meant for anything.
_SERVE_ALIASES = {"PORT": "port", "BIND_ADDRESS": "host"}


class _Choice(NamedTuple):
    setting: str
    value: object
    source: str
    in_file: bool = False


@dataclass(frozen=True)
class Configuration:
    settings: Settings = field(default_factory=Settings)
    # For each setting that the file cannot change: the flag or variable that sets it.
    overrides: Mapping[str, str] = field(default_factory=dict)
    # Names are in upper case, and empty variables are left out.
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class SettingsSources:
    flags: Mapping[str, object] = field(default_factory=dict)
    demo: bool = False
    serving: bool = False

    @property
    def folder(self) -> Path:
        return paths.data_folder(demo=self.demo)

    @property
    def file(self) -> Path:
        return self.folder / "settings.toml"

    @property
    def log_file(self) -> Path:
        return self.folder / "app.log"

    def environment(self) -> dict[str, str]:
        # Sorted, so that upper case wins where a name is set in both.
        variables = sorted(os.environ.items(), reverse=True)
        return {name.upper(): _unquoted(value) for name, value in variables if _unquoted(value)}

    def load(self) -> Configuration:
        """Raises SettingsError, naming the flag, variable or line at fault."""
        environment = self.environment()
        chosen: dict[str, _Choice] = {}
        for choice in self._choices(environment):
            chosen.setdefault(choice.setting, choice)
        try:
            settings = Settings.model_validate({name: c.value for name, c in chosen.items()})
        except ValidationError as error:
            detail = error.errors()[0]
            raise self._refusal(chosen[str(detail["loc"][0])], complaint(detail)) from None
        overrides = {name: choice.source for name, choice in chosen.items() if not choice.in_file}
        return Configuration(settings, overrides, environment)

    def _choices(self, environment: Mapping[str, str]) -> Iterator[_Choice]:
        """Everything that was chosen anywhere, strongest first."""
        for name, value in self.flags.items():
            yield _Choice(name, value, f"--{name}")
        yield from self._variable_choices(environment)
        for name, value in settings_file.read_values(self.file).items():
            if name in Settings.model_fields:
                yield _Choice(name, value, name, in_file=True)
            else:
                log.warning("%s in %s is not a setting, and is ignored.", name, self.file)

    def _variable_choices(self, variables: Mapping[str, str]) -> Iterator[_Choice]:
        own = {f"PERPLEXITY_TRAY_{name.upper()}": name for name in Settings.model_fields}
        for variable, name in (own | _ALIASES | (_SERVE_ALIASES if self.serving else {})).items():
            if value := variables.get(variable):
                if re.fullmatch(r"\$\{.*\}", value):
                    raise SettingsError(
                        f"{variable} holds a placeholder, ${{…}}, that was never filled in.",
                        "Give it a real value, or remove it.",
                    )
                if variable.endswith("_MS") and value[-1].isdigit():
                    value += "ms"
                yield _Choice(name, value, variable)

    def _refusal(self, choice: _Choice, reason: str) -> SettingsError:
        place = ""
        if choice.in_file:
            line = settings_file.line_of(self.file, choice.source)
            place = f" ({self.file}, line {line})" if line else f" ({self.file})"
        return SettingsError(
            f"{choice.source}{place} {reason}.", "Correct it, or remove it to get the default."
        )


def validate_changes(changes: Mapping[str, object]) -> dict[str, object]:
    """The changes as they should be stored. Raises SettingsError."""
    try:
        stored = Settings.model_validate(changes).model_dump(mode="json", include=set(changes))
    except ValidationError as error:
        detail = error.errors()[0]
        name = str(detail["loc"][0]).removesuffix("_seconds").replace("_", " ")
        raise SettingsError(f"The {name} {complaint(detail)}.", "Nothing was changed.") from None
    return {
        name: int(value) if isinstance(value, float) and value.is_integer() else value
        for name, value in stored.items()
    }


def _unquoted(value: str) -> str:
    """Docker's --env-file and Windows' `set` keep the quotes that a shell would remove."""
    return re.sub(r"""^(["'])(.*)\1$""", r"\2", value.strip(), flags=re.DOTALL)
