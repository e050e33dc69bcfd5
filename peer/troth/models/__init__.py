"""Trust models, one a file. Pure: no I/O and no clock."""
