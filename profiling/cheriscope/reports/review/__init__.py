"""The report of a review: its verdict, and the tables and graphs behind it."""
