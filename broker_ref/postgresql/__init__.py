"""The database store and lockers on PostgreSQL: each is MySQL's, with the statements that differ."""
