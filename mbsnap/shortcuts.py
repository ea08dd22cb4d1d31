"""The one switch for every shortcut.

A shortcut only skips work, so results are the same without them, and tests hold them to that.
"""

import os

enabled = not os.environ.get("MBSNAP_NO_SHORTCUTS")
