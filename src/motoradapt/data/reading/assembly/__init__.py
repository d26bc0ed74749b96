"""From cells to each person's trials."""
