def key(n): return n.lower()
