"""Demonstrations, simulated or recorded, and the training sequences made from them."""
