"""The default predictor: memories give features, and a small network mixes them."""
