"""Where a live stream's messages go."""
