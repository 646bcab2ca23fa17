"""A Morello board under CheriBSD, driven by generated POSIX sh scripts."""
