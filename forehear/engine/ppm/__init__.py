"""Prediction by partial match."""
