"""Counts and real values as they really come: spread out, rounded, and with wild cells."""
