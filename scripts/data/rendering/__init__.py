"""Made-up recordings with known notes, for training and measuring the transcribers."""
