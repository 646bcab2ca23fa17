"""`python -m cheriscope`."""

import sys

from cheriscope.cli import main

sys.exit(main())
