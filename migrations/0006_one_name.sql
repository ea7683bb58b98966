-- Each public view holds all of its data. Columns keep their places, so that an admin's own views on them stay valid.
SET LOCAL search_path = internal, public;

DO $$
DECLARE
    dependent record;
    definitions text[] := '{}';
    definition text;
BEGIN
    -- A column cannot be dropped from a view, so spelt_problems is made anew and the views on it are pointed at that.
    FOR dependent IN
        SELECT DISTINCT ev_class FROM pg_depend JOIN pg_rewrite r ON r.oid = objid JOIN pg_class c ON c.oid = ev_class
        WHERE refobjid = 'spelt_problems'::regclass AND ev_class <> refobjid
          AND relname NOT IN ('all_leaderboard', 'all_measurements', 'all_failures', 'all_imports')
    LOOP
        definitions := definitions || format('CREATE OR REPLACE VIEW %s AS %s', dependent.ev_class::regclass, pg_get_viewdef(dependent.ev_class));
    END LOOP;
    ALTER VIEW spelt_problems RENAME TO spelt_problems_with_kinds;
    CREATE VIEW spelt_problems AS
    SELECT id, problem, precision, m, n, k, trans, batch,
           2.0::float8 * m * n * k * batch * CASE WHEN precision IN ('c', 'z') THEN 4 ELSE 1 END AS operations,
           (m::float8 * k * a_bytes + (k::float8 * n + m::float8 * n) * c_bytes) * batch AS bytes
    FROM problems, LATERAL (
        SELECT problem ->> 'precision' AS precision, (problem -> 'm')::integer AS m, (problem -> 'n')::integer AS n,
               (problem -> 'k')::integer AS k, problem ->> 'trans' AS trans, coalesce((problem -> 'batch')::integer, 1) AS batch
    ) fields, LATERAL (
        -- Of an element of A, and of B or C. A precision that is missing here has no bytes, and not wrong ones.
        SELECT CASE precision WHEN 'h' THEN 2 WHEN 's' THEN 4 WHEN 'd' THEN 8 WHEN 'c' THEN 8 WHEN 'z' THEN 16 WHEN 'b' THEN 2
                              WHEN 'hs' THEN 2 WHEN 'bs' THEN 2 WHEN 'q8' THEN 34 / 32.0 WHEN 'q4' THEN 18 / 32.0 END::float8 AS a_bytes,
               CASE precision WHEN 'h' THEN 2 WHEN 'b' THEN 2 WHEN 'd' THEN 8 WHEN 'c' THEN 8 WHEN 'z' THEN 16 ELSE 4 END AS c_bytes
    ) sizes;
    FOREACH definition IN ARRAY definitions LOOP
        EXECUTE definition;
    END LOOP;
END $$;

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
       (s.tally ->> 'ties_default')::boolean AS ties_default, s.is_shown AS is_best_stack
FROM standings s
JOIN device_models d ON d.id = s.model_id
JOIN spelt_problems p ON p.id = s.problem_id
JOIN configs c ON c.id = s.config_id
WHERE s.place = 0;
COMMENT ON VIEW public.leaderboard IS 'The entry for each model, stack and problem.';
COMMENT ON COLUMN public.leaderboard.stack IS 'The software that drives the device, such as rocm';
COMMENT ON COLUMN public.leaderboard.batch IS 'Products in one call';
COMMENT ON COLUMN public.leaderboard.gain_low IS 'The lower end of an interval that covers its noise, the default''s, and the voters'' disagreement';
COMMENT ON COLUMN public.leaderboard.gain_high IS 'The upper end';
COMMENT ON COLUMN public.leaderboard.ties_default IS 'It is the default, or cannot be told from it';
COMMENT ON COLUMN public.leaderboard.is_best_stack IS 'Of the model''s stacks this has the strongest evidence, then the fastest entry';

CREATE OR REPLACE VIEW public.measurements AS
SELECT m.id, d.slug AS device_slug, d.title AS device, m.volunteer_id AS contributor, m.machine, r.driver,
       p.precision, p.m, p.n, p.k, p.trans,
       c.config ->> 'family' AS family, (c.config -> 'revision')::bigint AS revision, c.config -> 'config' AS config,
       m.purpose,
       CASE WHEN m.median_ms IS NULL THEN 'failed' ELSE m.status END AS status,
       CASE WHEN m.median_ms IS NULL THEN m.status END AS failure,
       CASE m.status WHEN 'timed' THEN m.median_ms END AS time_ms,
       CASE m.status WHEN 'abandoned' THEN m.median_ms END AS estimate_ms,
       m.low_ms AS time_ms_low, m.high_ms AS time_ms_high,
       1e-6 * p.operations / CASE m.status WHEN 'timed' THEN m.median_ms END AS gflops,
       ARRAY(SELECT json_array_elements_text(m.outcome -> 'samples_ms')::float8) AS samples_ms,
       m.run, m.final_id, (SELECT name FROM campaigns WHERE id = m.campaign_id) AS campaign,
       m.on_battery, m.drifted, m.client_version, m.measured_at, m.received_at, r.stack, p.batch
FROM counted_measurements m
JOIN device_models d ON d.id = m.model_id
JOIN spelt_problems p ON p.id = m.problem_id
JOIN configs c ON c.id = m.config_id
JOIN device_records r ON r.id = m.record_id;
COMMENT ON COLUMN public.measurements.batch IS 'Products in one call';

CREATE OR REPLACE VIEW public.failures AS
SELECT m.id, d.slug AS device_slug, d.title AS device, m.volunteer_id AS contributor, m.machine, r.driver,
       p.precision, p.m, p.n, p.k, p.trans,
       c.config ->> 'family' AS family, (c.config -> 'revision')::bigint AS revision, c.config -> 'config' AS config,
       m.status AS failure, m.outcome ->> 'detail' AS detail, m.measured_at, r.stack, p.batch
FROM counted_measurements m
JOIN device_models d ON d.id = m.model_id
JOIN spelt_problems p ON p.id = m.problem_id
JOIN configs c ON c.id = m.config_id
JOIN device_records r ON r.id = m.record_id
WHERE m.median_ms IS NULL;
COMMENT ON COLUMN public.failures.batch IS 'Products in one call';

CREATE OR REPLACE VIEW public.imports AS
SELECT r.id, r.public_id AS import_id, d.slug AS device_slug, d.title AS device, r.volunteer_id AS contributor,
       p.precision, p.m, p.n, p.k, p.trans, r.library, r.parameters AS config, r.tool, r.statistic, r.scope, r.time_ms,
       1e-6 * p.operations / r.time_ms AS gflops, r.received_at, p.batch
FROM counted_imported r
JOIN device_models d ON d.id = r.model_id
JOIN spelt_problems p ON p.id = r.problem_id
WHERE NOT r.is_copy;
COMMENT ON COLUMN public.imports.batch IS 'Products in one call';
COMMENT ON COLUMN public.imports.tool IS 'clblast_client, clblast_tuner, kernel_tuner or gemmcrowd';
COMMENT ON COLUMN public.imports.statistic IS 'minimum, mean or median';

-- An admin's own views on the all_ views must neither be lost nor stop the upgrade. So the view that one reads is
-- moved out of sight, where it stays until the admin drops it.
DO $$
DECLARE
    old_view text;
BEGIN
    FOREACH old_view IN ARRAY ARRAY['all_leaderboard', 'all_measurements', 'all_failures', 'all_imports'] LOOP
        BEGIN
            EXECUTE format('DROP VIEW public.%I', old_view);
        EXCEPTION WHEN dependent_objects_still_exist THEN
            EXECUTE format('ALTER VIEW public.%I SET SCHEMA internal', old_view);
        END;
    END LOOP;
    BEGIN
        DROP VIEW spelt_problems_with_kinds;
        ALTER TABLE problems DROP kinds;
    EXCEPTION WHEN dependent_objects_still_exist THEN
        -- One of those views still reads them.
    END;
END $$;

-- The model that a record's or an import's own name and chip lead to. Its model_id is where merges have taken that.
ALTER TABLE device_records RENAME home_id TO reported_model_id;
ALTER TABLE imports RENAME home_id TO reported_model_id;
ALTER VIEW counted_imports RENAME home_id TO reported_model_id;
ALTER TABLE votes RENAME favourite_of TO best_of_origin;
