"""Python runs this at start-up in a command to which `robot-sim` gives a virtual gamepad or an inner fault."""

import importlib
import importlib.util

if importlib.util.find_spec("sims"):
    importlib.import_module("sims.live.inside").install()
