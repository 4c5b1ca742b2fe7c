"""What both the job and the formats need: the files, the options, the kinds of record, and SQL as text."""
