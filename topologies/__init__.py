"""What runs where, and how it breaks."""
