"""The addresses that a shared view listens on, and its link as a QR code."""

import io
import socket
from ipaddress import IPv4Address, IPv4Network

import psutil
import segno

# RFC 1918, then link-local, in the order in which each is likely to be the Wi-Fi that a tablet is on.
_LOCAL = [IPv4Network(block) for block in ("192.168.0.0/16", "10.0.0.0/8", "172.16.0.0/12", "169.254.0.0/16")]


def local_addresses() -> list[str]:
    """This machine's addresses on local networks. A public address is never among them."""
    running = {name for name, stats in psutil.net_if_stats().items() if stats.isup}
    entries = [entry for name, entries in psutil.net_if_addrs().items() if name in running for entry in entries]
    return only_local([entry.address for entry in entries if entry.family == socket.AF_INET])


def only_local(addresses: list[str]) -> list[str]:
    """Those of the IPv4 addresses that are private or link-local, the likeliest to be Wi-Fi first."""
    return [address for block in _LOCAL for address in dict.fromkeys(addresses) if IPv4Address(address) in block]


def qr_text(link: str) -> str:
    """For a terminal with a dark background."""
    text = io.StringIO()
    segno.make_qr(link).terminal(text, compact=True, border=2)
    return text.getvalue().rstrip("\n")


def qr_svg(link: str) -> bytes:
    """The link's QR code as an SVG file, for the page."""
    image = io.BytesIO()
    segno.make_qr(link).save(image, kind="svg", light="white", omitsize=True)
    return image.getvalue()
