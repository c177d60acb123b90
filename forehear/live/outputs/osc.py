"""OSC out."""

from ipaddress import ip_address

from forehear.config.settings import Settings
from forehear.errors import InputError
from forehear.io.net.osc_out import Receiver, packets
from forehear.live.outputs.sink import Record, Sink


class OscSink(Sink):
    """Sends every message to each address in the `[osc]` table."""

    name = "osc"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._receivers = [Receiver(host, port) for host, port in settings.osc.targets]
        for receiver in self._receivers:
            host, port = receiver.address[:2]
            here = ip_address(host).is_loopback or host in ("0.0.0.0", settings.control.osc_host)
            if here and port == settings.control.osc_port:
                self.close()
                raise InputError(f"osc.to: {receiver.name} is where forehear takes OSC in, so it would hear itself")

    def send_now(self, record: Record) -> bool:
        datagrams, fault = packets(record), None
        for receiver in self._receivers:
            try:
                receiver.send(datagrams)
            except OSError as error:  # the other receivers still get theirs
                fault = OSError(error.errno, f"{receiver.name}: {error.strerror}")
        if fault:
            raise fault
        self.problem = None
        return True

    def close(self) -> None:
        for receiver in self._receivers:
            receiver.close()
