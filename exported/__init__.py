"""Trained policies, installed as data. `make export-all` rebuilds them."""
