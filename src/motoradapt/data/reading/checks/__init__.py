"""Whether the responses bear a reading out."""
