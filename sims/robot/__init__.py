"""An emulated TurtleBot: its body, its firmware and its camera."""
