"""Reading a service's traffic: whose request it is, and what it counts as. The gate and hooks must agree."""
