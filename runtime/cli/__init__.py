"""The commands. They only parse and print, and import their work late so that `--help` is quick."""
