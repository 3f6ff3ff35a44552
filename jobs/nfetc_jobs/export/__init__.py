"""A night of mentions as input for relation extraction."""
