"""Times snowsink beside other loaders, against a server that only counts."""
