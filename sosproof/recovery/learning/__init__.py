"""The default way to learn a dictionary: whiten, decompose the cumulant, polish, cross-check."""
