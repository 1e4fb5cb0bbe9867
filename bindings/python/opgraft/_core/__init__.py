"""The C library in Python's terms. Nothing here knows an array library."""
