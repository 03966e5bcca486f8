"""From the user's files to vectors: a reader for each format, then column roles and preparation."""
