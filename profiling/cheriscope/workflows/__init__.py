"""What the commands do, from building to reporting."""
