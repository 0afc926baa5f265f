"""Get results for many configs: from the cache, in this process or from workers."""
