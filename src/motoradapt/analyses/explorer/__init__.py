"""The explorer: a page on which sliders move a model's curve."""
