-- Votes are stored and counted within a stack, and a model is described by the records that count.
-- The derived tables begin empty. The server sees from settings.rules that it has to fill them.
SET LOCAL search_path = internal, public;

-- The version of the rules by which records were mapped to models, and the summaries derived.
ALTER TABLE settings ADD rules integer NOT NULL DEFAULT 0;

ALTER TABLE volunteers
    -- The same for all names that look alike.
    ADD name_key text,
    -- Null while they have the name that they joined with.
    ADD renamed_at timestamptz,
    -- Their results count no more, and are being deleted a few at a time.
    ADD erasing boolean NOT NULL DEFAULT false;
CREATE INDEX ON volunteers USING hash (name_key);

-- A name that another volunteer had first is shown with the start of its own id.
CREATE VIEW shown_volunteers AS
SELECT id, trusted, banned, registered_at,
       name || CASE WHEN EXISTS (SELECT FROM volunteers e WHERE e.name_key = v.name_key AND NOT e.banned
                                 AND coalesce(e.renamed_at, e.registered_at) < coalesce(v.renamed_at, v.registered_at))
                    THEN ' (' || left(id::text, 4) || ')' ELSE '' END AS name
FROM volunteers v;

-- The key of the first release's rules, by which its models are recognised once.
ALTER TABLE device_models RENAME name_key TO first_name_key;
DROP INDEX device_models_name_key_idx;
ALTER TABLE device_models
    ALTER first_name_key DROP NOT NULL,
    ADD name_keys text[] NOT NULL DEFAULT '{}',
    -- An admin's, which stands in for the one that records give.
    ADD chosen_title text,
    -- All of its names, in the form in which searches compare them.
    ADD search_text text NOT NULL DEFAULT '',
    -- Without a measurement or an import that counts, it is shown nowhere.
    ADD is_counted boolean NOT NULL DEFAULT false,
    -- The model that an admin merged it with. merged_into is where the chain of those ends.
    ADD merged_with bigint REFERENCES device_models;
UPDATE device_models SET merged_with = merged_into;
CREATE INDEX ON device_models USING gin (name_keys) WITH (fastupdate = off);

-- Every slug that a model has had.
CREATE TABLE device_addresses (
    slug text PRIMARY KEY,
    model_id bigint NOT NULL REFERENCES device_models ON DELETE CASCADE
);
INSERT INTO device_addresses SELECT slug, id FROM device_models;

-- home_id is the model that a record's own name and chip lead to, and model_id where merges have taken that.
ALTER TABLE device_records
    DROP architecture,
    ADD home_id bigint REFERENCES device_models,
    ADD stack text NOT NULL DEFAULT 'other',
    -- Its rows in record_volunteers.
    ADD volunteers integer NOT NULL DEFAULT 0;
UPDATE device_records SET home_id = model_id;
ALTER TABLE device_records ALTER home_id SET NOT NULL;
CREATE INDEX ON device_records (home_id);

-- A B-tree cannot hold a Config with many long names.
ALTER TABLE configs DROP CONSTRAINT configs_config_key, ADD EXCLUDE USING hash (config WITH =);

-- It is listed and handed out no more. Its results stay.
ALTER TABLE campaigns ADD removed boolean NOT NULL DEFAULT false;

-- Asking for work makes no model, so model_id is 0 for one that nobody has measured.
ALTER TABLE assignments DROP CONSTRAINT assignments_model_id_fkey;
DROP INDEX assignments_model_id_idx;
CREATE INDEX ON assignments (model_id, expires_at);
CREATE INDEX ON assignments (model_id, problem_id, campaign_id);

ALTER TABLE measurements
    -- A copy from the outcome, in rows from this migration on.
    ADD clock text,
    -- skipped or exhausted, in a final after such a search.
    ADD search text;
CREATE INDEX ON measurements (config_id, model_id, problem_id) WHERE final_id IS NOT NULL;

CREATE OR REPLACE VIEW counted_measurements AS
SELECT * FROM measurements m
WHERE NOT withdrawn
  AND NOT EXISTS (SELECT FROM volunteers WHERE id = m.volunteer_id AND banned)
  AND NOT EXISTS (SELECT FROM campaigns WHERE id = m.campaign_id AND cleaned_at >= m.received_at AND cleaned_at IS NOT NULL);

ALTER TABLE imports ADD home_id bigint REFERENCES device_models;
UPDATE imports SET home_id = model_id;
ALTER TABLE imports ALTER home_id SET NOT NULL;
CREATE INDEX ON imports (home_id);

-- Each sender of a result has a copy of it, so that it outlives any one of them.
ALTER TABLE imported_results DROP CONSTRAINT imported_results_pkey, ADD PRIMARY KEY (id, import_id);
INSERT INTO imported_results (id, import_id, problem_id, library, parameters, is_hint, time_ms)
SELECT r.id, later.id, r.problem_id, r.library, r.parameters, r.is_hint, r.time_ms
FROM imports later JOIN imports earlier ON earlier.content_id = later.content_id JOIN imported_results r ON r.import_id = earlier.id
WHERE NOT EXISTS (SELECT FROM imported_results WHERE import_id = later.id)
ORDER BY later.id, r.position ON CONFLICT DO NOTHING;

-- Imported results that an admin has set aside, whoever sends them.
CREATE TABLE withdrawn_imported (id uuid PRIMARY KEY);
INSERT INTO withdrawn_imported SELECT DISTINCT r.id FROM imported_results r JOIN imports i ON i.id = r.import_id WHERE i.withdrawn;

ALTER VIEW counted_imports RENAME TO first_counted_imports;
CREATE VIEW counted_imports AS
SELECT i.id, i.volunteer_id, i.content_id, i.public_id, i.home_id, i.model_id, i.device, i.tool, i.statistic, i.scope, i.received_at
FROM imports i JOIN volunteers v ON v.id = i.volunteer_id WHERE NOT v.banned;

CREATE VIEW counted_imported AS
SELECT r.*, i.public_id, i.model_id, i.volunteer_id, i.tool, i.statistic, i.scope, i.received_at,
       EXISTS (SELECT FROM imported_results earlier JOIN counted_imports e ON e.id = earlier.import_id
               WHERE earlier.id = r.id AND earlier.position < r.position) AS is_copy
FROM imported_results r JOIN counted_imports i ON i.id = r.import_id
WHERE NOT EXISTS (SELECT FROM withdrawn_imported WHERE id = r.id);

-- The tables below are derived, and `rebuild` makes them anew. A change deletes and inserts in one statement, so
-- they have no unique keys.

-- The finals that rank.
CREATE TABLE finals (
    model_id bigint NOT NULL,
    problem_id bigint NOT NULL,
    stack text NOT NULL,
    volunteer_id uuid NOT NULL,
    is_trusted boolean NOT NULL,
    machine uuid NOT NULL,
    record_id bigint NOT NULL,
    -- 0 without a campaign.
    campaign_id bigint NOT NULL,
    -- It is what its campaign asked for.
    is_answer boolean NOT NULL,
    -- Its fastest measurement.
    winner_id uuid NOT NULL,
    -- Of its control among the measurements.
    position bigint NOT NULL,
    -- Of this volunteer's for the model, problem and stack.
    is_latest boolean NOT NULL
);
CREATE INDEX ON finals (volunteer_id, model_id, problem_id);
CREATE INDEX ON finals (model_id, record_id);
CREATE INDEX ON finals (problem_id);
CREATE INDEX ON finals (model_id, problem_id, stack, is_trusted DESC, position DESC) WHERE is_latest;
CREATE INDEX ON finals (record_id, problem_id, campaign_id) WHERE is_latest;

-- Who has a final under which record. Counting these for a popular model would slow its page.
CREATE TABLE record_volunteers (
    volunteer_id uuid NOT NULL,
    record_id bigint NOT NULL,
    PRIMARY KEY (volunteer_id, record_id)
);

CREATE TABLE votes (
    model_id bigint NOT NULL,
    problem_id bigint NOT NULL,
    stack text NOT NULL,
    volunteer_id uuid NOT NULL,
    is_trusted boolean NOT NULL,
    config_id bigint NOT NULL,
    machines uuid[] NOT NULL,
    result_id uuid NOT NULL,
    measured_at timestamptz NOT NULL,
    -- These four are null for a failure.
    median_ms double precision,
    low_ms double precision,
    high_ms double precision,
    gain double precision,
    control_id bigint NOT NULL,
    control_ms double precision NOT NULL,
    first_at timestamptz NOT NULL,
    is_baseline boolean NOT NULL,
    -- built_in, clblast or own, if it is the volunteer's best of those.
    favourite_of text
);
CREATE INDEX ON votes (model_id, problem_id, stack, volunteer_id);
CREATE INDEX ON votes (config_id, model_id, problem_id, stack, volunteer_id);
CREATE INDEX ON votes (model_id, problem_id, stack) WHERE is_trusted;
CREATE INDEX ON votes (favourite_of, model_id, problem_id, stack, gain DESC, result_id) WHERE favourite_of IS NOT NULL;
CREATE INDEX ON votes (favourite_of, model_id, problem_id, stack, median_ms, result_id) WHERE favourite_of IS NOT NULL;

-- For each stack, the entry at place 0, then its ties, the claims, and each other family's best.
ALTER TABLE standings RENAME TO first_standings;
CREATE TABLE standings (
    model_id bigint NOT NULL,
    problem_id bigint NOT NULL,
    stack text NOT NULL,
    place integer NOT NULL,
    role text NOT NULL,
    -- It is the model's row: the entry of the stack with the strongest evidence, then the fastest.
    is_shown boolean NOT NULL,
    leads_family boolean NOT NULL,
    leads_family_of_model boolean NOT NULL,
    is_sampled boolean NOT NULL,
    -- The rows that tie with this one, so that a page can count them without reading them.
    tie_count integer NOT NULL,
    family text NOT NULL,
    config_id bigint NOT NULL,
    -- As the API spells it. The columns after it are copies, for the indexes and filters.
    -- Pages read hundreds, and jsonb would have to be spelt out anew for each.
    tally json NOT NULL,
    evidence text NOT NULL,
    gflops double precision NOT NULL,
    result_id uuid NOT NULL,
    found_by uuid NOT NULL
);
CREATE INDEX standings_of_a_pair ON standings (model_id, problem_id, stack, place);
CREATE INDEX standings_of_a_problem ON standings (problem_id, gflops, result_id) INCLUDE (model_id) WHERE is_shown;
CREATE INDEX standings_by_speed ON standings (gflops, result_id) WHERE is_shown;
CREATE INDEX standings_of_a_finder ON standings (found_by) WHERE place = 0;

-- What the latest searches have seen.
DROP TABLE surveys;
CREATE TABLE search_summaries (
    model_id bigint NOT NULL,
    problem_id bigint NOT NULL,
    stack text NOT NULL,
    -- For hints: Configs with their times over the default's in the same run, the fastest first.
    config_ids bigint[] NOT NULL,
    relative_times double precision[] NOT NULL,
    -- For charts: the Configs that were checked and timed by this clock.
    clock text NOT NULL,
    timed_ids bigint[] NOT NULL,
    times_ms double precision[] NOT NULL,
    -- The Configs that were each faster than all found before.
    improvements json NOT NULL
);
CREATE INDEX ON search_summaries (model_id, problem_id, stack);
-- Times do not compress, and trying costs more than storing them.
ALTER TABLE search_summaries
    ALTER config_ids SET STORAGE EXTERNAL, ALTER relative_times SET STORAGE EXTERNAL,
    ALTER timed_ids SET STORAGE EXTERNAL, ALTER times_ms SET STORAGE EXTERNAL;
