"""A night at a glance, as one self-contained HTML page."""
