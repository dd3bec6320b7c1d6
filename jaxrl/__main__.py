"""`python -m jaxrl`."""

import os
import sys

# As with the `jaxrl` script, the current folder is not searched for libraries: it may be a run's.
if not sys.flags.safe_path and sys.path[0] == os.getcwd():
    del sys.path[0]

from jaxrl.cli.entry import script

sys.exit(script())
