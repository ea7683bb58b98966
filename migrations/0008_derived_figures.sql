-- Observations follow the results that they were taken beside, and machines, drivers and credit can be read.
SET LOCAL search_path = internal, public;

-- The server sees from settings.rules that it has to fill the derived tables anew.
TRUNCATE finals, votes, standings, search_summaries;
UPDATE settings SET rules = least(rules, 1);

-- These describe the final's fastest kernel.
ALTER TABLE finals
    ADD time_ms double precision NOT NULL,
    ADD gain double precision NOT NULL,
    ADD ties_default boolean NOT NULL,
    ADD measured_at timestamptz NOT NULL;
CREATE INDEX ON finals (machine);

ALTER TABLE votes DROP first_at;

-- The model's fastest entry for the problem, where that is another stack's.
ALTER TABLE standings ADD faster_stack text, ADD faster_gflops double precision;
CREATE INDEX unconfirmed_entries ON standings (model_id) WHERE place = 0 AND evidence = 'single';

-- The Configs that were only ever abandoned as slow, with their estimated times.
ALTER TABLE search_summaries ADD abandoned_ids bigint[] NOT NULL, ADD estimates_ms double precision[] NOT NULL;
ALTER TABLE search_summaries ALTER abandoned_ids SET STORAGE EXTERNAL, ALTER estimates_ms SET STORAGE EXTERNAL;

-- With measured_at, a Config's first final is found without reading the thousands that may follow.
DROP INDEX measurements_config_id_model_id_problem_id_idx;
CREATE INDEX finals_of_a_config ON measurements (config_id, model_id, problem_id, measured_at) WHERE final_id IS NOT NULL;
CREATE INDEX wrong_results_of_a_config ON measurements (config_id, model_id, problem_id) WHERE status = 'wrong_result';

-- When it last asked for more than before. Searches that began earlier do not cover its problems.
ALTER TABLE campaigns ADD widened_at timestamptz;

-- The order of arrival, for paging.
ALTER TABLE observations ADD position bigint GENERATED ALWAYS AS IDENTITY;
CREATE INDEX ON observations (position);

CREATE OR REPLACE VIEW counted_observations AS
SELECT o.id, o.volunteer_id, o.machine, o.record_id, o.kind, o.problem_id, o.config_id, o.run, o.finding, o.timings,
       o.withdrawn, o.measured_at, o.received_at, r.model_id, r.stack, o.position
FROM observations o JOIN device_records r ON r.id = o.record_id
WHERE NOT withdrawn AND NOT EXISTS (SELECT FROM volunteers WHERE id = o.volunteer_id AND banned);

-- A library's time holds a kernel's time from a final, and an energy is a finalist's. They fall with that measurement.
CREATE VIEW supported_observations AS
SELECT * FROM counted_observations o
WHERE kind NOT IN ('library', 'energy') OR coalesce((
    SELECT EXISTS (SELECT FROM counted_measurements WHERE id = m.id)
    -- OFFSET 0 keeps the plan to the volunteer's rows, however many finals the Config has.
    FROM (SELECT * FROM measurements WHERE (model_id, problem_id, volunteer_id) = (o.model_id, o.problem_id, o.volunteer_id) OFFSET 0) m
    WHERE (m.machine, m.config_id) = (o.machine, o.config_id) AND m.final_id IS NOT NULL AND m.measured_at <= o.measured_at
    ORDER BY m.measured_at DESC LIMIT 1
), true);

-- Launching a kernel takes the host nearly 10 microseconds, so a shorter call says little about the kernel.
CREATE VIEW library_timings AS
SELECT o.id, model_id, stack, problem_id, volunteer_id, machine, record_id, measured_at, found.*,
       least(time_ms, winner_ms) < 0.01 AS is_host_bound
FROM supported_observations o, json_to_record(finding) AS found (library text, version text, time_ms float8, winner_ms float8)
WHERE kind = 'library';

CREATE OR REPLACE VIEW observed_libraries AS
SELECT model_id, stack, problem_id, library, version,
       percentile_cont(0.5) WITHIN GROUP (ORDER BY time_ms / winner_ms) AS share,
       min(time_ms / winner_ms) AS share_low, max(time_ms / winner_ms) AS share_high,
       percentile_cont(0.5) WITHIN GROUP (ORDER BY operations / time_ms / 1e6) AS library_gflops,
       percentile_cont(0.5) WITHIN GROUP (ORDER BY operations / winner_ms / 1e6) AS gflops,
       count(*) AS volunteers, 2 * count(*) FILTER (WHERE is_host_bound) >= count(*) AS is_host_bound
FROM (SELECT DISTINCT ON (model_id, stack, problem_id, library, version, volunteer_id) *
      FROM library_timings ORDER BY model_id, stack, problem_id, library, version, volunteer_id, measured_at DESC, id) latest
JOIN spelt_problems p ON p.id = problem_id
GROUP BY model_id, stack, problem_id, library, version;

CREATE OR REPLACE VIEW observed_energy AS
SELECT model_id, stack, problem_id, config_id,
       percentile_cont(0.5) WITHIN GROUP (ORDER BY joules) AS joules,
       min(joules - uncertainty_joules) AS joules_low, max(joules + uncertainty_joules) AS joules_high,
       percentile_cont(0.5) WITHIN GROUP (ORDER BY time_ms) AS time_ms,
       percentile_cont(0.5) WITHIN GROUP (ORDER BY 1e3 * joules / time_ms) AS watts,
       percentile_disc(0.5) WITHIN GROUP (ORDER BY clock_mhz) AS clock_mhz,
       percentile_disc(0.5) WITHIN GROUP (ORDER BY memory_clock_mhz) AS memory_clock_mhz,
       percentile_disc(0.5) WITHIN GROUP (ORDER BY celsius) AS celsius,
       count(*) AS volunteers
FROM (SELECT DISTINCT ON (model_id, stack, problem_id, config_id, volunteer_id) model_id, stack, problem_id, config_id, found.*
      FROM supported_observations, json_to_record(finding)
           AS found (time_ms float8, joules float8, uncertainty_joules float8, clock_mhz integer, memory_clock_mhz integer, celsius integer)
      WHERE kind = 'energy' ORDER BY model_id, stack, problem_id, config_id, volunteer_id, measured_at DESC, id) latest
GROUP BY model_id, stack, problem_id, config_id;

-- A share is of today's entry. Its time is the best that is known: from the very turns in which the transfer was
-- timed, if the entry won the final before them; else that machine's own vote; else the voters' median.
CREATE OR REPLACE VIEW observed_transfers AS
SELECT model_id, stack, problem_id, config_id,
       percentile_cont(0.5) WITHIN GROUP (ORDER BY entry_ms / time_ms) AS share,
       count(*) AS volunteers, count(failure) AS failures, mode() WITHIN GROUP (ORDER BY failure) AS failure,
       ARRAY(SELECT DISTINCT slug FROM standings s JOIN device_models d ON d.id = s.model_id
             WHERE (s.problem_id, s.config_id, s.place) = (o.problem_id, o.config_id, 0) ORDER BY 1) AS winner_of,
       count(*) FILTER (WHERE failure = 'wrong_result') AS wrong_results
FROM (SELECT DISTINCT ON (model_id, stack, problem_id, config_id, volunteer_id)
             model_id, stack, problem_id, config_id, volunteer_id, machine, measured_at, found.*
      FROM counted_observations, json_to_record(finding) AS found (time_ms float8, winner_ms float8, failure text)
      WHERE kind = 'transfer' ORDER BY model_id, stack, problem_id, config_id, volunteer_id, measured_at DESC, id) o
LEFT JOIN LATERAL (
    SELECT CASE WHEN s.config_id = (
               SELECT config_id FROM measurements
               WHERE (model_id, problem_id, volunteer_id, machine) = (o.model_id, o.problem_id, o.volunteer_id, o.machine)
                 AND final_id IS NOT NULL AND status = 'timed' AND measured_at <= o.measured_at
               ORDER BY max(measured_at) OVER (PARTITION BY final_id) DESC, median_ms LIMIT 1
           ) THEN o.winner_ms ELSE coalesce((
               SELECT min(median_ms) FROM votes
               WHERE (config_id, model_id, problem_id, stack, volunteer_id) = (s.config_id, o.model_id, o.problem_id, o.stack, o.volunteer_id)
                 AND machines = ARRAY[o.machine]
           ), (s.tally #>> '{time_ms,median}')::float8) END AS entry_ms
    FROM standings s WHERE (s.model_id, s.problem_id, s.stack, s.place) = (o.model_id, o.problem_id, o.stack, 0)
) entry ON true
GROUP BY model_id, stack, problem_id, config_id;

CREATE OR REPLACE VIEW public.libraries AS
SELECT d.slug AS device_slug, d.title AS device, o.stack, p.precision, p.m, p.n, p.k, p.trans, p.batch,
       o.library, o.version, o.share, o.share_low, o.share_high, o.library_gflops, o.gflops, o.volunteers, o.is_host_bound
FROM observed_libraries o JOIN device_models d ON d.id = o.model_id JOIN spelt_problems p ON p.id = o.problem_id
WHERE d.is_counted;
COMMENT ON COLUMN public.libraries.is_host_bound IS 'A call takes under 10 microseconds, so the share mostly times the host';

CREATE OR REPLACE VIEW public.transfers AS
SELECT d.slug AS device_slug, d.title AS device, o.stack, p.precision, p.m, p.n, p.k, p.trans, p.batch,
       c.config ->> 'family' AS family, (c.config -> 'revision')::bigint AS revision, c.config -> 'config' AS config,
       o.share, o.volunteers, o.failures, o.failure, o.winner_of, o.wrong_results
FROM observed_transfers o JOIN device_models d ON d.id = o.model_id JOIN spelt_problems p ON p.id = o.problem_id JOIN configs c ON c.id = o.config_id
WHERE d.is_counted;
COMMENT ON COLUMN public.transfers.share IS 'Its speed over that of the entry here; null if it failed for all, or there is no entry';
COMMENT ON COLUMN public.transfers.wrong_results IS 'Of the failures, those that were wrong results';

CREATE OR REPLACE VIEW public.leaderboard AS
SELECT d.slug AS device_slug, d.title AS device, d.vendor, p.precision, p.m, p.n, p.k, p.trans,
       c.config ->> 'family' AS family, (c.config -> 'revision')::bigint AS revision, c.config -> 'config' AS config,
       s.gflops, (s.tally #>> '{time_ms,median}')::float8 AS time_ms,
       (s.tally #>> '{time_ms,low}')::float8 AS time_ms_low, (s.tally #>> '{time_ms,high}')::float8 AS time_ms_high,
       (s.tally ->> 'gain')::float8 AS gain, s.evidence,
       (s.tally ->> 'volunteers')::integer AS volunteers, (s.tally ->> 'machines')::integer AS machines,
       s.result_id, (s.tally ->> 'measured_at')::timestamptz AS measured_at, s.stack,
       (s.tally ->> 'is_default')::boolean AS is_default, (s.tally ->> 'failures')::integer AS failures, s.found_by,
       p.batch, (s.tally ->> 'gain_low')::float8 AS gain_low, (s.tally ->> 'gain_high')::float8 AS gain_high,
       (s.tally ->> 'ties_default')::boolean AS ties_default, s.is_shown AS is_best_stack,
       (s.tally ->> 'disputes')::integer AS disputes, (s.tally ->> 'wrong_results')::integer AS wrong_results
FROM standings s
JOIN device_models d ON d.id = s.model_id
JOIN spelt_problems p ON p.id = s.problem_id
JOIN configs c ON c.id = s.config_id
WHERE s.place = 0;
COMMENT ON COLUMN public.leaderboard.found_by IS 'Who had it in a final first; joins to contributors.id';
COMMENT ON COLUMN public.leaderboard.disputes IS 'Volunteers whose gain for it was over 1.5 times lower';
COMMENT ON COLUMN public.leaderboard.wrong_results IS 'Volunteers for whom it was wrong outside a final';

-- A volunteer's vote that agrees with an entry that someone else found. 1.5 is the ranking's factor of agreement.
CREATE VIEW confirmations AS
SELECT f.volunteer_id, model_id, problem_id, stack
FROM finals f JOIN standings s USING (model_id, problem_id, stack)
WHERE f.is_latest AND s.place = 0 AND s.found_by <> f.volunteer_id AND NOT (s.tally ->> 'is_default')::boolean
  AND EXISTS (SELECT FROM votes v
              WHERE (v.config_id, v.model_id, v.problem_id, v.stack, v.volunteer_id) = (s.config_id, f.model_id, f.problem_id, f.stack, f.volunteer_id)
                AND v.gain / (s.tally ->> 'gain')::float8 BETWEEN 1 / 1.5 AND 1.5 OFFSET 0);

CREATE OR REPLACE VIEW public.contributors AS
SELECT v.id, v.name, v.trusted, v.banned, v.registered_at, held.models, held.machines, held.finals,
       (SELECT count(*) FROM standings WHERE found_by = v.id AND place = 0 AND NOT (tally ->> 'ties_default')::boolean) AS records,
       (SELECT count(*) FROM confirmations WHERE volunteer_id = v.id) AS confirmations,
       (SELECT count(*) FROM counted_imports i
        WHERE volunteer_id = v.id AND EXISTS (SELECT FROM import_leaders WHERE import_id = i.id)) AS imports
FROM shown_volunteers v, LATERAL (
    SELECT count(DISTINCT model_id) AS models, count(DISTINCT machine) AS machines, count(*) AS finals
    FROM finals WHERE volunteer_id = v.id
) held;
COMMENT ON COLUMN public.contributors.records IS 'Entries that they found, and that beat the default';
COMMENT ON COLUMN public.contributors.confirmations IS 'Entries that others found, and that their own finals agree with';
COMMENT ON COLUMN public.contributors.imports IS 'Files of other tools'' results that they sent';

CREATE VIEW public.drivers AS
SELECT d.slug AS device_slug, d.title AS device, stack, driver, p.precision, p.m, p.n, p.k, p.trans, p.batch,
       1e-6 * p.operations / time_ms AS gflops, 1e-6 * p.operations / default_ms AS default_gflops,
       min(time_ms) OVER (PARTITION BY d.slug, p.id) / time_ms AS share_of_fastest, machines, first_seen
FROM (SELECT model_id, stack, driver, problem_id, count(*) AS machines, min(first_seen) AS first_seen,
             percentile_cont(0.5) WITHIN GROUP (ORDER BY time_ms) AS time_ms,
             percentile_cont(0.5) WITHIN GROUP (ORDER BY default_ms) AS default_ms
      FROM (SELECT f.model_id, f.stack, driver, problem_id, min(measured_at) AS first_seen,
                   min(time_ms) AS time_ms, min(time_ms * gain) AS default_ms
            FROM finals f JOIN device_records r ON r.id = f.record_id GROUP BY 1, 2, 3, 4, machine) each_machine
      GROUP BY 1, 2, 3, 4) each_driver
JOIN device_models d ON d.id = model_id JOIN spelt_problems p ON p.id = problem_id;
COMMENT ON VIEW public.drivers IS 'What finals reached under each driver, also one that its machines have since left. No evidence is weighed.';
COMMENT ON COLUMN public.drivers.gflops IS 'Of the machines'' fastest finalists, the median';
COMMENT ON COLUMN public.drivers.default_gflops IS 'The same for the default kernel';
COMMENT ON COLUMN public.drivers.share_of_fastest IS 'gflops over that of the model''s fastest driver for this problem, under any stack';
COMMENT ON COLUMN public.drivers.machines IS 'Those that held a final';
COMMENT ON COLUMN public.drivers.first_seen IS 'When the first did';

CREATE VIEW public.observations AS
SELECT o.id, d.slug AS device_slug, d.title AS device, o.stack, r.driver, o.volunteer_id AS contributor, o.machine,
       o.kind, p.precision, p.m, p.n, p.k, p.trans, p.batch, o.finding, o.measured_at
FROM supported_observations o JOIN device_models d ON d.id = o.model_id JOIN device_records r ON r.id = o.record_id
JOIN spelt_problems p ON p.id = o.problem_id
WHERE d.is_counted;
COMMENT ON VIEW public.observations IS 'Each observation that counts. A survey and a peak are filed under the size 1024.';
COMMENT ON COLUMN public.observations.id IS 'By which it can be withdrawn';
COMMENT ON COLUMN public.observations.kind IS 'library, peak, transfer, energy or survey';
COMMENT ON COLUMN public.observations.finding IS 'As the API spells it';

-- Their other columns mean what those of the same name do in measurements.
DO $$
DECLARE
    undescribed record;
BEGIN
    FOR undescribed IN
        SELECT own.attrelid::regclass AS view, attname, col_description(other.attrelid, other.attnum) AS meaning
        FROM pg_attribute own JOIN pg_attribute other USING (attname)
        WHERE own.attrelid IN ('public.drivers'::regclass, 'public.observations'::regclass)
          AND other.attrelid = 'public.measurements'::regclass AND col_description(own.attrelid, own.attnum) IS NULL
    LOOP
        EXECUTE format('COMMENT ON COLUMN %s.%I IS %L', undescribed.view, undescribed.attname, undescribed.meaning);
    END LOOP;
END $$;
