"""Who may be master: a lease, a row lock or a file lock."""
