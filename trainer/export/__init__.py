"""From a checkpoint to a verified policy file."""
