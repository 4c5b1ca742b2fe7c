"""The PostgreSQL store's tables and its one routine. They have the names and the format of MySQL's."""

from onemaster.broker_ref.stores.schema import FORMAT

FENCED_STATE = "OM001"
IS_MADE = "SELECT to_regclass('onemaster_format') IS NOT NULL"

# Sent as one message, it is one transaction. The advisory lock makes nodes that start together take turns.
DEFINITION = f"""
SELECT pg_advisory_xact_lock(hashtext('onemaster_format'));
CREATE TABLE IF NOT EXISTS onemaster_fence (id INT PRIMARY KEY, epoch BIGINT NOT NULL);
CREATE TABLE IF NOT EXISTS onemaster_lease (
    id INT PRIMARY KEY, holder BYTEA NOT NULL, expires BIGINT NOT NULL);
CREATE TABLE IF NOT EXISTS onemaster_row_lock (id INT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS onemaster_entries (
    id BIGINT PRIMARY KEY, mailbox BYTEA NOT NULL, due BIGINT NOT NULL,
    size INT NOT NULL, payload BYTEA NOT NULL);
CREATE TABLE IF NOT EXISTS onemaster_format (id INT PRIMARY KEY, version INT NOT NULL);

-- A plan is kept for the session, and one that was made for an empty table would read all of a full one.
CREATE OR REPLACE PROCEDURE onemaster_write(writer_epoch BIGINT, puts JSONB, removals JSONB)
LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    PERFORM FROM onemaster_fence WHERE id = 1 AND epoch = writer_epoch FOR SHARE;
    IF NOT FOUND THEN
        RAISE 'fenced' USING ERRCODE = '{FENCED_STATE}';
    END IF;
    WITH put AS MATERIALIZED (
        SELECT (item ->> 0)::INT AS size, decode(item ->> 1, 'base64') AS payload, item -> 2 AS places
        FROM jsonb_array_elements(puts) AS item)
    INSERT INTO onemaster_entries (id, mailbox, due, size, payload)
    SELECT (place ->> 0)::BIGINT, decode(place ->> 1, 'base64'), (place ->> 2)::BIGINT, size, payload
    FROM put, jsonb_array_elements(places) AS place;
    DELETE FROM onemaster_entries WHERE id = ANY (ARRAY(SELECT jsonb_array_elements_text(removals)::BIGINT));
END $$;

INSERT INTO onemaster_fence VALUES (1, 0) ON CONFLICT DO NOTHING;
INSERT INTO onemaster_lease VALUES (1, '', 0) ON CONFLICT DO NOTHING;
INSERT INTO onemaster_row_lock VALUES (1) ON CONFLICT DO NOTHING;
INSERT INTO onemaster_format VALUES (1, {FORMAT}) ON CONFLICT DO NOTHING
"""
