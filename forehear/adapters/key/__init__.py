"""The key of the music."""
