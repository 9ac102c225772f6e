"""The thesis's pygame worlds: a car with a radar turns as earlier signals said. Lengths are in street widths."""
