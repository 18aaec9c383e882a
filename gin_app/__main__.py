"""`python -m gin_app` is `gin-rummy`."""

import sys

from gin_app.cli import main

sys.exit(main())
