"""The emulated robot in real time, served to another process."""
