"""What the detectors say of each token, for the plain models and the fast pass alike."""

OUTSIDE, BEGIN, INSIDE, END, SINGLE = range(5)
TAGS = 5
MAX_DISTANCE = 16  # attention treats all farther tokens alike

HEAD_CLASSES = 4  # a token heads a name, a nominal, a pronoun, or nothing
NO_HEAD = 3
POINTER_WIDTH = 24
PHRASE_REACH = 32  # tokens from a head to either end of its phrase
