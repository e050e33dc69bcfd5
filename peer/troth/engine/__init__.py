"""All decision state. Pure: no I/O and no clock; every call takes `now`."""
