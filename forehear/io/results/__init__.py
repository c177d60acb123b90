"""What commands write, and what they may write over."""
