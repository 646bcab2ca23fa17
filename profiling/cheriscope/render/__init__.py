"""Pictures, pages and tables. Nothing here computes a result."""
