"""Dictionary learning and source separation."""
