"""`python -m opgraft`."""

import sys

from ._cli import main

sys.exit(main())
