"""Each script times two sides in one run, checks that they agree, and prints the ratio."""
