"""Scripted stand-ins for a user, and the gamepad that they hold."""
