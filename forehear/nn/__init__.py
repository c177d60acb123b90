"""The runtime of every fixed network: a model file lists its layers, and one compiled kernel runs them."""
