"""One module for each file format that has a specification."""
