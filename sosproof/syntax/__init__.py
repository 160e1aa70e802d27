"""Claims as users write them, read into terms and printed back."""
