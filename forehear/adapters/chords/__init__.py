"""Strikes to chords."""
