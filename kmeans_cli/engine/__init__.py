"""Map a function over blocks of rows and merge the results in a fixed order."""
