"""Put on the path of the command that `robot-sim` runs."""
