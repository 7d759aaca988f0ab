"""One module for each format, and those that put their listings together."""
