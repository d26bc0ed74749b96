"""Statistics of behaviour that need no model."""
