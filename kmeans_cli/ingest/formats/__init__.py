"""One reader for each file format. All give the Table of `tables`, and `reading` runs them."""
