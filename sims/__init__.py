"""Simulated worlds, an emulated robot to put in them, and closed-loop evaluation."""
