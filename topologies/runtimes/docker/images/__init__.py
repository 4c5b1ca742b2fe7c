"""The images, and how they are built."""
