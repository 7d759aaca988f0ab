"""The same posterior by enumeration."""
