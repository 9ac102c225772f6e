"""Worlds with no robot in them: any Gymnasium environment with discrete actions and an expert."""
