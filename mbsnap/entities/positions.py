"""What games call the vector that says where an entity stands."""

USUAL_NAMES = "Location", "Translation", "Position"  # the likeliest first
