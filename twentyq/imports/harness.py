def log_files(p): return []
