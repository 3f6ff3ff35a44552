"""From typed mentions to the input of relation extraction."""
