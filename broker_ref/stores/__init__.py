"""Where messages are kept: MySQL, or a journal of files."""
