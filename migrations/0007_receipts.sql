-- What lets a client find out exactly what a site holds, also after the database has gone back in time.
SET LOCAL search_path = internal, public;

-- It follows from the moment of the first migration, so every backup of a site gives the same id, however old.
ALTER TABLE settings ADD site_id uuid;
UPDATE settings SET site_id = (SELECT md5(extract(epoch FROM installed_on)::text)::uuid FROM _sqlx_migrations WHERE version = 1);
ALTER TABLE settings ALTER site_id SET NOT NULL;

-- A row for each upload, written after its results. A backup that holds the receipt therefore holds them too.
CREATE TABLE receipts (
    volunteer_id uuid NOT NULL REFERENCES volunteers ON DELETE CASCADE,
    -- From 0, without gaps.
    position bigint NOT NULL,
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    PRIMARY KEY (volunteer_id, position)
);

-- They tell a token that was revoked from one that a restore has lost, which may join again.
CREATE TABLE revoked_tokens (token_hash bytea PRIMARY KEY);

-- A record is deleted with the last volunteer who sent it.
CREATE TABLE record_senders (
    record_id bigint NOT NULL REFERENCES device_records ON DELETE CASCADE,
    volunteer_id uuid NOT NULL REFERENCES volunteers ON DELETE CASCADE,
    PRIMARY KEY (record_id, volunteer_id)
);
CREATE INDEX ON record_senders (volunteer_id);
INSERT INTO record_senders SELECT record_id, volunteer_id FROM measurements UNION SELECT record_id, volunteer_id FROM observations;

-- Servers cache problems and Configs by id. A sequence goes back in time with the database, and would then give an id
-- a second meaning; the clock does not. The sequence only parts ids of the same microsecond.
CREATE SEQUENCE id_suffixes;
CREATE FUNCTION unrepeatable_id() RETURNS bigint LANGUAGE sql
RETURN (extract(epoch FROM clock_timestamp()) * 1000000)::bigint * 1024 + nextval('id_suffixes') % 1024;
ALTER TABLE problems ALTER id DROP IDENTITY, ALTER id SET DEFAULT unrepeatable_id();
ALTER TABLE configs ALTER id DROP IDENTITY, ALTER id SET DEFAULT unrepeatable_id();
