"""The beat, tempo, bar and metre of live playing."""
