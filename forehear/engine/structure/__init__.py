"""Accents, phrases and chunks."""
