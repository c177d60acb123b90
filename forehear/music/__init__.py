"""Music theory and MIDI: facts that every layer may use."""
