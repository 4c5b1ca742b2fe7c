"""What a topology, a driver, a database and a runtime must each provide."""
