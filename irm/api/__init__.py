"""The objects that users hold: results from below, joined with their plots, reports and files."""
