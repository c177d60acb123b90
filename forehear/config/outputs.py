"""Settings for the monitor page, OSC and MIDI out."""

from ipaddress import IPv4Address
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from forehear.config.routes import Controller, Trigger
from forehear.config.section import Section

# The client name of every MIDI port that forehear sends from.
OWN_PORT = "forehear-out"


class MonitorSettings(Section):
    """The `[monitor]` table."""

    port: int | None = Field(default=None, ge=0, le=65535)
    share: bool = False
    share_address: IPv4Address | None = None
    secret: SecretStr | None = None

    @field_validator("share_address")
    @classmethod
    def _one_other_address(cls, address: IPv4Address | None) -> IPv4Address | None:
        if str(address) in ("0.0.0.0", "127.0.0.1"):
            raise ValueError("must be this machine's address on the network to share with")
        return address

    @field_validator("secret")
    @classmethod
    def _hard_to_guess(cls, secret: SecretStr | None) -> SecretStr | None:
        if secret is not None:
            text = secret.get_secret_value()
            if not (16 <= len(text) <= 64 and text.isascii() and text.replace("-", "").replace("_", "").isalnum()):
                raise ValueError("must be 16 to 64 letters, digits, hyphens or underscores")
        return secret


def host_and_port(text: str) -> tuple[str, int]:
    """`HOST:PORT`, `[IPv6]:PORT`, or a port alone for this machine."""
    try:
        parts = urlsplit(f"//:{text}" if text.isdigit() else f"//{text}")
        if parts.port and not (parts.path or parts.query or parts.fragment or parts.username):
            return parts.hostname or "127.0.0.1", parts.port
    except ValueError:
        pass
    raise ValueError(f"'{text}' is not HOST:PORT, such as 127.0.0.1:9000")


class OscSettings(Section):
    """The `[osc]` table."""

    # Plain text is among the types so that the environment may give one address without JSON's brackets.
    to: tuple[str, ...] | str = ()

    @field_validator("to", mode="before")
    @classmethod
    def _addresses(cls, given: Any) -> tuple[str, ...]:
        texts = tuple(str(one).strip() for one in (given if isinstance(given, list | tuple) else [given]))
        for text in texts:
            host_and_port(text)
        return texts

    @property
    def targets(self) -> list[tuple[str, int]]:
        """The host and port of each receiver, with no repeats."""
        return list(dict.fromkeys(map(host_and_port, self.to)))


class MidiOutSettings(Section):
    """The `[midi_out]` table."""

    enabled: bool | None = None
    device: str | None = Field(default=None, min_length=1)
    channel: int = Field(default=16, ge=1, le=16)
    clock: bool = False
    clock_stream: str | None = None
    min_confidence: float = Field(default=0.0, ge=0, le=1)
    controllers: tuple[Controller, ...] = Field(default=(), max_length=256)
    triggers: tuple[Trigger, ...] = Field(default=(), max_length=256)

    @property
    def wanted(self) -> bool:
        """Naming a device, a route or the clock is enough to turn MIDI out on."""
        named = self.device or self.controllers or self.triggers
        return self.clock or (bool(named) if self.enabled is None else self.enabled)

    @model_validator(mode="after")
    def _one_value_to_a_controller(self) -> Self:
        seen = set()
        for route in self.controllers:
            place = (route.channel or self.channel, route.number)
            if place in seen:
                raise ValueError(f"controller {place[1]} on channel {place[0]} is given twice")
            seen.add(place)
        return self
