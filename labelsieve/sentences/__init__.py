"""What the pages and the commands both say, so that they cannot come to differ."""
