"""Recordings of speech with their annotations."""
