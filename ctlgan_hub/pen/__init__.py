"""The pen, which goes over a generator's small draft at full size, with lines, strands and screens."""
