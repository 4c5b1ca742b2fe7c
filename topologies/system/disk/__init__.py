"""A FUSE layer that breaks as a disk does."""
