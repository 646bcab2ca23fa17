"""The report of `reproduce`: our counterpart of each of the study's figures."""
