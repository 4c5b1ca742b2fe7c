"""Pure master/slave: two nodes, two journals, one link."""
