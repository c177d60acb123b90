"""Music with its beats and bars marked, real and made up, and the ways in which it may be played and heard."""
