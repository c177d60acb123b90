"""Beats as messages, and the chord that is expected on the next."""
