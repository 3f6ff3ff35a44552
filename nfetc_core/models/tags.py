"""The detector's BIOES tags."""

OUTSIDE, BEGIN, INSIDE, END, SINGLE = range(5)
TAGS = 5
MAX_DISTANCE = 16  # attention treats all farther tokens alike
