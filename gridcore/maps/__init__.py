"""Maps of cells: what they hold, how they are generated, and their files."""
