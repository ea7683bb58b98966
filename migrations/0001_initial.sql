-- Tables are the server's own and may change with a migration. People read the views in the schema public.
CREATE SCHEMA internal;
SET LOCAL search_path = internal, public;

-- In the database, so that every server ranks alike.
CREATE TABLE settings (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    quorum integer NOT NULL CHECK (quorum >= 2)
);
INSERT INTO settings (quorum) VALUES (2);

CREATE TABLE volunteers (
    id uuid PRIMARY KEY,
    -- SHA-256 of a random token; null once revoked.
    token_hash bytea UNIQUE,
    name text,
    email text,
    consent_version integer NOT NULL,
    registered_at timestamptz NOT NULL DEFAULT now(),
    trusted boolean NOT NULL DEFAULT false,
    banned boolean NOT NULL DEFAULT false
);
CREATE INDEX ON volunteers (id) WHERE banned;
CREATE INDEX ON volunteers (id) WHERE trusted;

CREATE TABLE device_models (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    slug text NOT NULL UNIQUE,
    title text NOT NULL,
    -- 'unknown' while only imports that do not say have named the model.
    kind text NOT NULL,
    vendor text NOT NULL,
    name_key text NOT NULL,
    architecture text,
    compute_units integer,
    merged_into bigint REFERENCES device_models
);
-- A hash index, because a name can be longer than a B-tree's key.
CREATE INDEX ON device_models USING hash (name_key);

-- Other names that an admin gave a model.
CREATE TABLE device_aliases (
    name_key text NOT NULL,
    model_id bigint NOT NULL REFERENCES device_models,
    PRIMARY KEY (name_key, model_id)
);

-- What a driver reported. Only model_id ever changes.
CREATE TABLE device_records (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    fingerprint bytea NOT NULL UNIQUE,
    record jsonb NOT NULL,
    driver text NOT NULL,
    -- The record's, as models spell it.
    architecture text,
    model_id bigint NOT NULL REFERENCES device_models
);
CREATE INDEX ON device_records (model_id);

CREATE TABLE problems (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- As the API spells it: precision, m, n, k and trans.
    problem jsonb NOT NULL UNIQUE,
    -- Models with an entry for it, derived with the standings.
    ranked_models bigint NOT NULL DEFAULT 0
);

CREATE TABLE configs (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- As the API spells it: family, revision and config.
    config jsonb NOT NULL UNIQUE
);

CREATE TABLE campaigns (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE,
    description text NOT NULL,
    priority integer NOT NULL,
    seed bigint,
    -- How many seeds were derived from it.
    seeds_used bigint NOT NULL DEFAULT 0,
    method jsonb NOT NULL,
    paused boolean NOT NULL DEFAULT false,
    -- What the campaign received before this moment counts for nothing.
    cleaned_at timestamptz,
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE campaign_problems (
    campaign_id bigint NOT NULL REFERENCES campaigns,
    position integer NOT NULL,
    problem_id bigint NOT NULL REFERENCES problems,
    PRIMARY KEY (campaign_id, position)
);

-- What each machine was last asked to do, so that others are asked for something else.
CREATE TABLE assignments (
    volunteer_id uuid NOT NULL REFERENCES volunteers ON DELETE CASCADE,
    machine uuid NOT NULL,
    model_id bigint NOT NULL REFERENCES device_models,
    campaign_id bigint NOT NULL REFERENCES campaigns,
    problem_id bigint NOT NULL REFERENCES problems,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (volunteer_id, machine)
);
CREATE INDEX ON assignments (model_id);

CREATE TABLE measurements (
    id uuid PRIMARY KEY,
    -- The order of arrival, for paging. Ranking never looks at it.
    position bigint GENERATED ALWAYS AS IDENTITY,
    volunteer_id uuid NOT NULL REFERENCES volunteers ON DELETE CASCADE,
    machine uuid NOT NULL,
    -- These five name rows that are never deleted. Foreign keys for them would double the cost of an upload.
    record_id bigint NOT NULL,
    -- A copy of the record's, so that one index finds a model's results for a problem.
    model_id bigint NOT NULL,
    problem_id bigint NOT NULL,
    config_id bigint NOT NULL,
    campaign_id bigint,
    run uuid NOT NULL,
    final_id uuid,
    purpose text NOT NULL,
    -- timed, abandoned, or the kind of failure.
    status text NOT NULL,
    -- As the API spells it: the samples, error and launches, or why there are none.
    outcome json NOT NULL,
    -- Computed here from the samples. An abandoned candidate has an estimate and no interval.
    median_ms double precision,
    low_ms double precision,
    high_ms double precision,
    on_battery boolean NOT NULL,
    drifted boolean NOT NULL,
    withdrawn boolean NOT NULL DEFAULT false,
    client_version text NOT NULL,
    measured_at timestamptz NOT NULL,
    received_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON measurements (model_id, position);
CREATE INDEX ON measurements (model_id, problem_id, volunteer_id, position);
CREATE INDEX ON measurements (position);
-- A device's page counts its failures from this index alone.
CREATE INDEX ON measurements (model_id, position)
    INCLUDE (id, status, record_id, volunteer_id, campaign_id, withdrawn, received_at) WHERE median_ms IS NULL;
CREATE INDEX ON measurements (volunteer_id, position);
CREATE INDEX ON measurements (model_id, problem_id, final_id) WHERE final_id IS NOT NULL;

-- Everything public is read through this, so a flag removes all of a measurement's influence.
CREATE VIEW counted_measurements AS
SELECT * FROM measurements m
WHERE NOT withdrawn
  AND NOT EXISTS (SELECT FROM volunteers WHERE id = m.volunteer_id AND banned)
  AND NOT EXISTS (SELECT FROM campaigns WHERE id = m.campaign_id AND cleaned_at >= m.received_at AND cleaned_at IS NOT NULL);

-- One file of another tool, as one volunteer sent it.
CREATE TABLE imports (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    volunteer_id uuid NOT NULL REFERENCES volunteers ON DELETE CASCADE,
    -- What the sender calls it, and what the site does.
    content_id uuid NOT NULL,
    public_id uuid NOT NULL UNIQUE DEFAULT gen_random_uuid(),
    model_id bigint NOT NULL REFERENCES device_models,
    -- What the file said about the device.
    device jsonb NOT NULL,
    tool text NOT NULL,
    statistic text NOT NULL,
    scope text NOT NULL,
    withdrawn boolean NOT NULL DEFAULT false,
    received_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (volunteer_id, content_id)
);
CREATE INDEX ON imports (model_id, id);

CREATE TABLE imported_results (
    -- From its content.
    id uuid PRIMARY KEY,
    position bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    import_id bigint NOT NULL REFERENCES imports ON DELETE CASCADE,
    problem_id bigint NOT NULL REFERENCES problems,
    library text NOT NULL,
    parameters jsonb NOT NULL,
    -- The parameters fit one of our spaces.
    is_hint boolean NOT NULL,
    time_ms double precision NOT NULL
);
CREATE INDEX ON imported_results (import_id, problem_id, is_hint, time_ms);

-- Each import's fastest result for a problem and a library.
CREATE TABLE import_leaders (
    import_id bigint NOT NULL REFERENCES imports ON DELETE CASCADE,
    problem_id bigint NOT NULL,
    library text NOT NULL,
    result_id uuid NOT NULL,
    time_ms double precision NOT NULL,
    PRIMARY KEY (import_id, problem_id, library)
);

CREATE VIEW counted_imports AS
SELECT i.* FROM imports i JOIN volunteers v ON v.id = i.volunteer_id WHERE NOT i.withdrawn AND NOT v.banned;

-- The tables below are derived from the measurements, and `rebuild` makes them anew. So they need no foreign keys.

-- A model's entry for a problem at place 0, then its ties, unconfirmed claims, and each other family's best.
CREATE TABLE standings (
    model_id bigint NOT NULL,
    problem_id bigint NOT NULL,
    place integer NOT NULL,
    role text NOT NULL CHECK (role IN ('entry', 'tie', 'claim', 'runner_up')),
    leads_family boolean NOT NULL,
    family text NOT NULL,
    config_id bigint NOT NULL,
    evidence text NOT NULL,
    gain double precision NOT NULL,
    gflops double precision NOT NULL,
    median_ms double precision NOT NULL,
    low_ms double precision NOT NULL,
    high_ms double precision NOT NULL,
    volunteers integer NOT NULL,
    machines integer NOT NULL,
    -- The measurement of the middle voter, and who that is.
    result_id uuid NOT NULL,
    volunteer_id uuid NOT NULL,
    measured_at timestamptz NOT NULL,
    PRIMARY KEY (model_id, problem_id, place)
);
CREATE INDEX ON standings (problem_id, gflops, result_id) INCLUDE (model_id, volunteers) WHERE place = 0;
CREATE INDEX ON standings (gflops, result_id) WHERE place = 0;

-- Who has held how many finals, for sending work where knowledge is thinnest.
CREATE TABLE coverage (
    model_id bigint NOT NULL,
    problem_id bigint NOT NULL,
    campaign_id bigint,
    volunteer_id uuid NOT NULL,
    machine uuid NOT NULL,
    record_id bigint NOT NULL,
    finals integer NOT NULL
);
CREATE INDEX ON coverage (model_id, problem_id);
CREATE INDEX ON coverage (problem_id);

-- What the latest searches have seen: an item for each Config in the three arrays, the fastest first.
CREATE TABLE surveys (
    model_id bigint NOT NULL,
    problem_id bigint NOT NULL,
    config_ids bigint[] NOT NULL,
    -- Over the default's time in the same run.
    relative_times double precision[] NOT NULL,
    times_ms double precision[] NOT NULL,
    -- Each measurement that was faster than all before it.
    records json NOT NULL,
    PRIMARY KEY (model_id, problem_id)
);
-- Times do not compress, and trying costs more than storing them.
ALTER TABLE surveys ALTER config_ids SET STORAGE EXTERNAL, ALTER relative_times SET STORAGE EXTERNAL, ALTER times_ms SET STORAGE EXTERNAL;
