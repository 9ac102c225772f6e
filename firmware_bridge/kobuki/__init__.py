"""The Kobuki serial protocol. Nothing in this package does I/O."""
