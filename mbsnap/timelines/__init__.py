"""A match frame by frame: where its peers part, and what healthy peers differ in."""
