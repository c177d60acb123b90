"""The published multiple-viewpoint systems."""
