"""Recordings to MIDI."""
