"""`describe`: measures of behaviour, with their tests, figures and text."""
