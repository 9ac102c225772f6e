"""From a camera or a photograph to named signs."""
