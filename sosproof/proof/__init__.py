"""The kernel, certificates, their files, and their text, LaTeX and Lean forms."""
