"""The tests must not depend on how the user's shell is set up, nor ask their symbol servers."""
import os

for name in list(os.environ):
    if name.startswith(("SUDO_", "DEBUGINFOD_")):
        del os.environ[name]
