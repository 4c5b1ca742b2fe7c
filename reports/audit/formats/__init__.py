"""One reader for each format. layout.py says what they have in common, and inputs.py picks among them."""
