"""Vector files, cluster files and manifests: the only code that knows the output layout."""
