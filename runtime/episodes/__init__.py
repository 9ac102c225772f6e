"""Episodes on disk: one MCAP file for each run or demonstration."""
