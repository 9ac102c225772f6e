"""The one loop that running, recording and evaluating share."""
