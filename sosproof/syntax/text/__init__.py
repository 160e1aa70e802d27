"""From text and LaTeX to drafts: `reader` runs the stages, and `intent` guards them."""
