"""One path-to-path function for each stage, with locking, publishing and resuming."""
