"""Settings for the live service."""

from pathlib import Path
from typing import Literal, NamedTuple, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from forehear.config.section import Section
from forehear.symbols import Mode

LOOPBACK = "127.0.0.1"
InputKind = Literal["midi", "audio", "symbols"]


class LiveSettings(Section):
    """The `[live]` table."""

    input: InputKind = "midi"
    record: Path | None = None
    memory: Path | None = None
    save_every: float = Field(20.0, gt=0)
    stale_after: float = Field(1.0, gt=0)
    monitor: bool = True


class AudioSettings(Section):
    """The `[audio]` table."""

    device: str | None = None
    channel: int = Field(1, ge=1)


class Address(NamedTuple):
    """Where an MQTT broker listens. As text it is a URL."""

    host: str
    port: int
    tls: bool

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'mqtts' if self.tls else 'mqtt'}://{host}:{self.port}"


def _address(url: str) -> Address:
    # No message here repeats the URL, which may hold a password.
    if "@" in url:
        raise ValueError("put the user name and password in FOREHEAR_MQTT__USERNAME and FOREHEAR_MQTT__PASSWORD")
    try:
        parts = urlsplit(url if "://" in url else f"mqtt://{url}")
        if parts.scheme in ("mqtt", "mqtts") and parts.hostname and parts.hostname.encode("idna"):
            tls = parts.scheme == "mqtts"
            if parts.port != 0 and parts.path in ("", "/") and not parts.query:
                return Address(parts.hostname, parts.port or (8883 if tls else 1883), tls)
    except ValueError:
        pass
    raise ValueError("write it as mqtt://HOST:PORT, or mqtts://HOST:PORT for TLS")


class MqttSettings(Section):
    """The `[mqtt]` table."""

    url: str | None = None
    local_port: int = Field(1883, ge=1, le=65535)
    format: Literal["msgpack", "json"] = "msgpack"
    qos: int = Field(0, ge=0, le=2)
    username: str | None = None
    password: SecretStr | None = None
    ca_file: Path | None = None

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str | None) -> str | None:
        return url if url is None else str(_address(url))

    @property
    def address(self) -> Address:
        """That of `url`, or else the local port."""
        return _address(self.url) if self.url else Address(LOOPBACK, self.local_port, False)


class Pedal(Section):
    """One `[[control.pedals]]` table: a controller or a key that sends a control."""

    cc: int | None = Field(None, ge=0, le=119)
    note: int | None = Field(None, ge=0, le=127)
    channel: int | None = Field(None, ge=1, le=16)
    action: Literal["piece", "learn", "style", "metre", "downbeat", "tap", "imagine", "marker"]
    value: str | bool | int | None = None

    @model_validator(mode="after")
    def _one_trigger(self) -> Self:
        if (self.cc is None) == (self.note is None):
            raise ValueError("give either cc or note")
        return self


class ControlSettings(Section):
    """The `[control]` table."""

    osc_port: int | None = Field(None, ge=1, le=65535)
    osc_host: str = LOOPBACK
    pedals: tuple[Pedal, ...] = ()


class StreamSettings(Section):
    """One `[[streams]]` table of an ensemble. What it leaves out comes from the rest of the file."""

    name: str
    input: InputKind | None = None
    device: str | None = None
    virtual: bool | None = None
    channels: tuple[int, ...] | None = None
    mode: Mode | None = None
    preset: str | None = None
    style: str | None = None
    styles: tuple[str, ...] | None = None
    memory: Path | None = None
