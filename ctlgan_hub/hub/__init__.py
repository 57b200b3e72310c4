"""How models travel: as Hub repos with versions, and as single files."""
