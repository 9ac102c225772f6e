"""Getting a robot and a room ready: cards to print, calibration and hardware checks."""
