"""Training styles and labellers, and choosing viewpoints."""
