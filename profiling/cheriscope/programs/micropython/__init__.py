"""What can be measured: the catalogue, users' scripts, and the figures that others published."""
