"""The policy file: what it says about itself, and running it."""
