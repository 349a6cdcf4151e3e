"""Document parsing, indexing and search."""
