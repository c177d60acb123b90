"""Models and memories on disk."""
