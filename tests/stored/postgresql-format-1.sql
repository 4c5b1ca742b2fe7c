SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET transaction_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE PROCEDURE public.onemaster_write(IN writer_epoch bigint, IN puts jsonb, IN removals jsonb)
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    AS $$
BEGIN
    PERFORM FROM onemaster_fence WHERE id = 1 AND epoch = writer_epoch FOR SHARE;
    IF NOT FOUND THEN
        RAISE 'fenced' USING ERRCODE = 'OM001';
    END IF;
    WITH put AS MATERIALIZED (
        SELECT (item ->> 0)::INT AS size, decode(item ->> 1, 'base64') AS payload, item -> 2 AS places
        FROM jsonb_array_elements(puts) AS item)
    INSERT INTO onemaster_entries (id, mailbox, due, size, payload)
    SELECT (place ->> 0)::BIGINT, decode(place ->> 1, 'base64'), (place ->> 2)::BIGINT, size, payload
    FROM put, jsonb_array_elements(places) AS place;
    DELETE FROM onemaster_entries WHERE id = ANY (ARRAY(SELECT jsonb_array_elements_text(removals)::BIGINT));
END $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.onemaster_entries (
    id bigint NOT NULL,
    mailbox bytea NOT NULL,
    due bigint NOT NULL,
    size integer NOT NULL,
    payload bytea NOT NULL
);
CREATE TABLE public.onemaster_fence (
    id integer NOT NULL,
    epoch bigint NOT NULL
);
CREATE TABLE public.onemaster_format (
    id integer NOT NULL,
    version integer NOT NULL
);
CREATE TABLE public.onemaster_lease (
    id integer NOT NULL,
    holder bytea NOT NULL,
    expires bigint NOT NULL
);
CREATE TABLE public.onemaster_row_lock (
    id integer NOT NULL
);
INSERT INTO public.onemaster_entries VALUES (1099511627776, '\x2f71756575652f6f7264657273', 0, 48, '\x64657374696e6174696f6e3a2f71756575652f6f72646572730a70657273697374656e743a747275650a0a6669727374');
INSERT INTO public.onemaster_entries VALUES (1099511627777, '\x2f71756575652f6f7264657273', 0, 299, '\x64657374696e6174696f6e3a2f71756575652f6f72646572730a70657273697374656e743a747275650a0a000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7f808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9fa0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebfc0c1c2c3c4c5c6c7c8c9cacbcccdcecfd0d1d2d3d4d5d6d7d8d9dadbdcdddedfe0e1e2e3e4e5e6e7e8e9eaebecedeeeff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff');
INSERT INTO public.onemaster_fence VALUES (1, 1);
INSERT INTO public.onemaster_format VALUES (1, 1);
INSERT INTO public.onemaster_lease VALUES (1, '\x', 0);
INSERT INTO public.onemaster_row_lock VALUES (1);
ALTER TABLE ONLY public.onemaster_entries
    ADD CONSTRAINT onemaster_entries_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.onemaster_fence
    ADD CONSTRAINT onemaster_fence_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.onemaster_format
    ADD CONSTRAINT onemaster_format_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.onemaster_lease
    ADD CONSTRAINT onemaster_lease_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.onemaster_row_lock
    ADD CONSTRAINT onemaster_row_lock_pkey PRIMARY KEY (id);
