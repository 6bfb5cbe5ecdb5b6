"""Looking through a repair, deciding on it, and taking it away."""
