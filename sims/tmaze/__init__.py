"""The T-maze: read a cue, remember it, and turn as it said."""
