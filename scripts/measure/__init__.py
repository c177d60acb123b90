"""Accuracy, on music and speech that no shipped model has learned from."""
