"""From a table to coded states and continuous measures."""
