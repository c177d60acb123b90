"""Made-up performances with known chords and melody, for training and measuring the MIDI adapters."""
