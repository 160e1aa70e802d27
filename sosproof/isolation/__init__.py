"""Searches run in a worker process, which is killed if they overrun and which may crash alone."""
