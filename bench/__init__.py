"""Times opgraft against its peers and against the memory roof: `python -m bench --help`."""
