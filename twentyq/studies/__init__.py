"""Studies: a file of parameters, the answers that it needs, and the results that it makes."""
