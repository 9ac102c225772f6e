"""The built-in worlds' names, kept apart so that `--help` loads no simulator."""

STREETS = ("tmaze-radar", "grid", "grid-memory")
WORLDS = (*STREETS, "minigrid-memory")

STREET_SCENARIOS = {
    "standard": "the start and the signals' positions vary",
    "start-varied": "only the start varies",
    "signal-varied": "only the signals' positions vary",
    "long-streets": "every street is three times as long",
}
MINIGRID_SCENARIOS = {
    "standard": "the hallway's length varies, as in MiniGrid-MemoryS17Random",
    "full-length": "the hallway is as long as the size allows",
}
