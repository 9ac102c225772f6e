"""Looking at episodes: the table, the tally of trials and the HTML report."""
