"""Asking ALSA and JACK whether a connection still stands, which RtMidi cannot tell.

A port that closes and opens again between two scans has its old name, but has lost its connections. The calls go
through python-rtmidi's own module, and so reach the very libraries that it uses: its wheel brings its own libjack.
"""

import ctypes
from ctypes import byref, c_void_p

SND_SEQ_OPEN_OUTPUT = 1
JACK_NO_START_SERVER = 1


class AlsaLinks:
    """A client of the ALSA sequencer that only asks. `module` is the path of python-rtmidi's extension."""

    def __init__(self, module: str) -> None:
        self._alsa = ctypes.CDLL(module)
        self._sequencer, self._query = c_void_p(), c_void_p()
        if self._alsa.snd_seq_open(byref(self._sequencer), b"default", SND_SEQ_OPEN_OUTPUT, 0) < 0:
            raise OSError("the ALSA sequencer cannot be opened")
        self._alsa.snd_seq_port_subscribe_malloc(byref(self._query))

    @staticmethod
    def addresses(client: str, own_port: str, listed: str) -> tuple[str, str]:
        """Of the only port of one of our clients, and of a port that RtMidi lists."""
        return f"{client}:0", listed.rpartition(" ")[2]

    def joined(self, source: str, destination: str) -> bool:
        """Whether one port sends to another. Both are named as `addresses` gives them."""
        alsa, address = self._alsa, (ctypes.c_ubyte * 2)()
        ends = (source, alsa.snd_seq_port_subscribe_set_sender), (destination, alsa.snd_seq_port_subscribe_set_dest)
        for name, put in ends:
            if alsa.snd_seq_parse_address(self._sequencer, address, name.encode()) < 0:
                return False
            put(self._query, address)
        return alsa.snd_seq_get_port_subscription(self._sequencer, self._query) == 0

    def close(self) -> None:
        """Leave the sequencer. It is safe to call twice."""
        if self._sequencer:
            self._alsa.snd_seq_port_subscribe_free(self._query)
            self._alsa.snd_seq_close(self._sequencer)
            self._sequencer = c_void_p()


class JackLinks:
    """A JACK client that only asks. `module` is the path of python-rtmidi's extension."""

    def __init__(self, module: str, name: str) -> None:
        self._jack = ctypes.CDLL(module)
        self._jack.jack_client_open.restype = self._jack.jack_port_by_name.restype = c_void_p
        self._client = c_void_p(self._jack.jack_client_open(name.encode(), JACK_NO_START_SERVER, None))
        if not self._client:
            raise OSError("JACK takes no more clients")

    @staticmethod
    def addresses(client: str, own_port: str, listed: str) -> tuple[str, str]:
        """JACK's names for a port of one of our clients, and for a port that RtMidi lists."""
        return f"{client}:{own_port}", listed

    def joined(self, source: str, destination: str) -> bool:
        """Whether one port sends to another. Both are named as `addresses` gives them."""
        port = c_void_p(self._jack.jack_port_by_name(self._client, source.encode()))
        return bool(port) and self._jack.jack_port_connected_to(port, destination.encode()) == 1

    def close(self) -> None:
        """Leave the server. It is safe to call twice."""
        if self._client:
            self._jack.jack_client_close(self._client)
            self._client = c_void_p()
