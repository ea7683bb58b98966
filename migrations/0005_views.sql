-- The public views, on the tables of the migrations before. Their columns stay, and new ones come last.
-- The first release's hold only its kinds of problem. Those named all_ hold every kind.
SET LOCAL search_path = internal, public;

CREATE VIEW public.all_leaderboard AS
SELECT d.slug AS device_slug, d.title AS device, d.vendor, p.precision, p.m, p.n, p.k, p.trans, p.batch,
       c.config ->> 'family' AS family, (c.config -> 'revision')::bigint AS revision, c.config -> 'config' AS config,
       s.gflops, (s.tally #>> '{time_ms,median}')::float8 AS time_ms,
       (s.tally #>> '{time_ms,low}')::float8 AS time_ms_low, (s.tally #>> '{time_ms,high}')::float8 AS time_ms_high,
       (s.tally ->> 'gain')::float8 AS gain, s.evidence,
       (s.tally ->> 'volunteers')::integer AS volunteers, (s.tally ->> 'machines')::integer AS machines,
       s.result_id, (s.tally ->> 'measured_at')::timestamptz AS measured_at, s.stack,
       (s.tally ->> 'is_default')::boolean AS is_default, (s.tally ->> 'failures')::integer AS failures, s.found_by, p.kinds
FROM standings s
JOIN device_models d ON d.id = s.model_id
JOIN spelt_problems p ON p.id = s.problem_id
JOIN configs c ON c.id = s.config_id
WHERE s.is_shown;

CREATE OR REPLACE VIEW public.leaderboard AS
SELECT device_slug, device, vendor, precision, m, n, k, trans, family, revision, config, gflops, time_ms, time_ms_low, time_ms_high,
       gain, evidence, volunteers, machines, result_id, measured_at, stack, is_default, failures, found_by
FROM public.all_leaderboard WHERE kinds = '{}';
COMMENT ON VIEW public.all_leaderboard IS 'As leaderboard, and also for batches and for dimensions above 1,048,576.';
COMMENT ON COLUMN public.leaderboard.time_ms_low IS 'The lower end of an interval that covers their noise and their disagreement';
COMMENT ON COLUMN public.leaderboard.stack IS 'Of the stacks that drive the model, the one with the strongest evidence, then the fastest';
COMMENT ON COLUMN public.leaderboard.is_default IS 'It is the kernel that runs without tuning';
COMMENT ON COLUMN public.leaderboard.failures IS 'Volunteers for whom it failed';
COMMENT ON COLUMN public.leaderboard.found_by IS 'The first of its voters; joins to contributors.id';

CREATE VIEW public.all_measurements AS
SELECT m.id, d.slug AS device_slug, d.title AS device, m.volunteer_id AS contributor, m.machine, r.driver,
       p.precision, p.m, p.n, p.k, p.trans, p.batch,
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
       m.on_battery, m.drifted, m.client_version, m.measured_at, m.received_at, r.stack, p.kinds
FROM counted_measurements m
JOIN device_models d ON d.id = m.model_id
JOIN spelt_problems p ON p.id = m.problem_id
JOIN configs c ON c.id = m.config_id
JOIN device_records r ON r.id = m.record_id;

CREATE OR REPLACE VIEW public.measurements AS
SELECT id, device_slug, device, contributor, machine, driver, precision, m, n, k, trans, family, revision, config, purpose, status,
       failure, time_ms, estimate_ms, time_ms_low, time_ms_high, gflops, samples_ms, run, final_id, campaign, on_battery, drifted,
       client_version, measured_at, received_at, stack
FROM public.all_measurements WHERE kinds = '{}';
COMMENT ON VIEW public.all_measurements IS 'As measurements, and also for batches and for dimensions above 1,048,576.';

CREATE VIEW public.all_failures AS
SELECT m.id, d.slug AS device_slug, d.title AS device, m.volunteer_id AS contributor, m.machine, r.driver,
       p.precision, p.m, p.n, p.k, p.trans, p.batch,
       c.config ->> 'family' AS family, (c.config -> 'revision')::bigint AS revision, c.config -> 'config' AS config,
       m.status AS failure, m.outcome ->> 'detail' AS detail, m.measured_at, r.stack, p.kinds
FROM counted_measurements m
JOIN device_models d ON d.id = m.model_id
JOIN spelt_problems p ON p.id = m.problem_id
JOIN configs c ON c.id = m.config_id
JOIN device_records r ON r.id = m.record_id
WHERE m.median_ms IS NULL;

CREATE OR REPLACE VIEW public.failures AS
SELECT id, device_slug, device, contributor, machine, driver, precision, m, n, k, trans, family, revision, config, failure, detail,
       measured_at, stack
FROM public.all_failures WHERE kinds = '{}';
COMMENT ON VIEW public.all_failures IS 'As failures, and also for batches and for dimensions above 1,048,576.';

CREATE VIEW public.all_imports AS
SELECT r.id, r.public_id AS import_id, d.slug AS device_slug, d.title AS device, r.volunteer_id AS contributor,
       p.precision, p.m, p.n, p.k, p.trans, p.batch, r.library, r.parameters AS config, r.tool, r.statistic, r.scope, r.time_ms,
       1e-6 * p.operations / r.time_ms AS gflops, r.received_at,
       CASE r.statistic WHEN 'median' THEN array_append(p.kinds, 'median') ELSE p.kinds END AS kinds
FROM counted_imported r
JOIN device_models d ON d.id = r.model_id
JOIN spelt_problems p ON p.id = r.problem_id
WHERE NOT r.is_copy;

CREATE OR REPLACE VIEW public.imports AS
SELECT id, import_id, device_slug, device, contributor, precision, m, n, k, trans, library, config, tool, statistic, scope, time_ms,
       gflops, received_at
FROM public.all_imports WHERE kinds = '{}';
COMMENT ON VIEW public.all_imports IS 'As imports, and also for batches, dimensions above 1,048,576 and medians.';

CREATE OR REPLACE VIEW public.devices AS
SELECT
    d.slug,
    d.title AS name,
    d.vendor,
    d.kind AS type,
    d.architecture,
    d.compute_units,
    count(DISTINCT f.problem_id) AS problems,
    count(DISTINCT f.volunteer_id) AS volunteers,
    count(DISTINCT f.machine) AS machines,
    array_remove(array_agg(DISTINCT r.driver), NULL) AS drivers,
    array_remove(array_agg(DISTINCT f.stack), NULL) AS stacks
FROM device_models d
LEFT JOIN finals f ON f.model_id = d.id
LEFT JOIN device_records r ON r.id = f.record_id
WHERE d.merged_into IS NULL AND d.is_counted
GROUP BY d.id;
COMMENT ON COLUMN public.devices.compute_units IS 'As the maker counts them';
COMMENT ON COLUMN public.devices.stacks IS 'The software that those are versions of';

CREATE OR REPLACE VIEW public.contributors AS
SELECT v.id, v.name, v.trusted, v.banned, v.registered_at, held.models, held.machines, held.finals
FROM shown_volunteers v, LATERAL (
    SELECT count(DISTINCT model_id) AS models, count(DISTINCT machine) AS machines, count(*) AS finals
    FROM finals WHERE volunteer_id = v.id
) held;

CREATE VIEW public.libraries AS
SELECT d.slug AS device_slug, d.title AS device, o.stack, p.precision, p.m, p.n, p.k, p.trans, p.batch,
       o.library, o.version, o.share, o.share_low, o.share_high, o.library_gflops, o.gflops, o.volunteers
FROM observed_libraries o JOIN device_models d ON d.id = o.model_id JOIN spelt_problems p ON p.id = o.problem_id
WHERE d.is_counted;
COMMENT ON VIEW public.libraries IS 'Installed libraries, timed in turn with the winner of a final by the wall clock. They never vote.';
COMMENT ON COLUMN public.libraries.library IS 'clblast as shipped, cublas or openblas';
COMMENT ON COLUMN public.libraries.version IS 'As the library tells it';
COMMENT ON COLUMN public.libraries.share IS 'The speed of our winner over that of the library';
COMMENT ON COLUMN public.libraries.share_low IS 'The least among the volunteers';
COMMENT ON COLUMN public.libraries.share_high IS 'The greatest';
COMMENT ON COLUMN public.libraries.library_gflops IS 'GFLOP/s of the library';
COMMENT ON COLUMN public.libraries.gflops IS 'GFLOP/s of our winner in the same finals';
COMMENT ON COLUMN public.libraries.volunteers IS 'Each has one voice, their latest; figures are the median';

CREATE VIEW public.peaks AS
SELECT d.slug AS device_slug, d.title AS device, o.stack, o.precision,
       o.gflops, o.gbs, o.volunteers
FROM observed_peaks o JOIN device_models d ON d.id = o.model_id
WHERE d.is_counted;
COMMENT ON VIEW public.peaks IS 'What a probe of a few seconds reached. It does not use matrix units.';
COMMENT ON COLUMN public.peaks.gflops IS 'Multiply-adds in registers, in GFLOP/s';
COMMENT ON COLUMN public.peaks.gbs IS 'Reading a large buffer, in GB/s';
COMMENT ON COLUMN public.peaks.volunteers IS 'Each has one voice, their latest; figures are the median';

CREATE VIEW public.roofline AS
SELECT d.slug AS device_slug, d.title AS device, o.stack, p.precision, p.m, p.n, p.k, p.trans, p.batch,
       o.family, o.gflops, o.intensity, o.peak_gflops, o.peak_gbs, o.share, o.bound, o.note
FROM observed_rooflines o JOIN device_models d ON d.id = o.model_id JOIN spelt_problems p ON p.id = o.problem_id
WHERE d.is_counted;
COMMENT ON VIEW public.roofline IS 'Each entry against the limits in peaks. Matrix units, where a device has them, lie beyond those.';
COMMENT ON COLUMN public.roofline.intensity IS 'Operations for each byte of A, B and C';
COMMENT ON COLUMN public.roofline.peak_gflops IS 'From peaks: that of d for d and z, otherwise that of s';
COMMENT ON COLUMN public.roofline.peak_gbs IS 'From peaks';
COMMENT ON COLUMN public.roofline.share IS 'gflops over the lesser of peak_gflops and intensity times peak_gbs';
COMMENT ON COLUMN public.roofline.bound IS 'Which of them that is: arithmetic or memory';
COMMENT ON COLUMN public.roofline.note IS 'Why the share is above 1, if it is';

CREATE VIEW public.transfers AS
SELECT d.slug AS device_slug, d.title AS device, o.stack, p.precision, p.m, p.n, p.k, p.trans, p.batch,
       c.config ->> 'family' AS family, (c.config -> 'revision')::bigint AS revision, c.config -> 'config' AS config,
       o.share, o.volunteers, o.failures, o.failure, o.winner_of
FROM observed_transfers o JOIN device_models d ON d.id = o.model_id JOIN spelt_problems p ON p.id = o.problem_id JOIN configs c ON c.id = o.config_id
WHERE d.is_counted;
COMMENT ON VIEW public.transfers IS 'Winners of other devices, checked and then timed in turn with the winner of a final.';
COMMENT ON COLUMN public.transfers.share IS 'Its speed over that of the winner here; null if it failed for all';
COMMENT ON COLUMN public.transfers.volunteers IS 'Each has one voice, their latest; figures are the median';
COMMENT ON COLUMN public.transfers.failures IS 'Those for whom it failed';
COMMENT ON COLUMN public.transfers.failure IS 'The commonest kind of failure';
COMMENT ON COLUMN public.transfers.winner_of IS 'The slugs of the models whose entry it is now';

CREATE VIEW public.energy AS
SELECT d.slug AS device_slug, d.title AS device, o.stack, p.precision, p.m, p.n, p.k, p.trans, p.batch,
       c.config ->> 'family' AS family, (c.config -> 'revision')::bigint AS revision, c.config -> 'config' AS config,
       o.joules, o.joules_low, o.joules_high, o.time_ms, o.watts, o.clock_mhz, o.memory_clock_mhz, o.celsius, o.volunteers
FROM observed_energy o JOIN device_models d ON d.id = o.model_id JOIN spelt_problems p ON p.id = o.problem_id JOIN configs c ON c.id = o.config_id
WHERE d.is_counted;
COMMENT ON VIEW public.energy IS 'What the whole card used while it ran a finalist without a pause, by the counter of NVML.';
COMMENT ON COLUMN public.energy.joules IS 'For one call';
COMMENT ON COLUMN public.energy.joules_low IS 'The lower end of a range that covers the 95% interval of each volunteer';
COMMENT ON COLUMN public.energy.joules_high IS 'The upper end';
COMMENT ON COLUMN public.energy.time_ms IS 'Of one call meanwhile';
COMMENT ON COLUMN public.energy.watts IS 'The mean power';
COMMENT ON COLUMN public.energy.clock_mhz IS 'Of the cores, under that load';
COMMENT ON COLUMN public.energy.memory_clock_mhz IS 'Of the memory';
COMMENT ON COLUMN public.energy.celsius IS 'At the end';
COMMENT ON COLUMN public.energy.volunteers IS 'Each has one voice, their latest; figures are the median';

COMMENT ON COLUMN public.all_imports.tool IS 'clblast_client, clblast_tuner, kernel_tuner or gemmcrowd';
COMMENT ON COLUMN public.all_imports.statistic IS 'minimum, mean or median';
COMMENT ON COLUMN public.all_leaderboard.batch IS 'Products in one call';
COMMENT ON COLUMN public.all_leaderboard.kinds IS 'Those of batch, long and median that keep it out of the first views';

-- A column that is not described above means what one of its name does in an earlier view.
DO $$
DECLARE
    undescribed record;
BEGIN
    FOR undescribed IN
        WITH columns AS (
            SELECT attrelid, relname, attname, col_description(attrelid, attnum) AS meaning
            FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
            WHERE relnamespace = 'public'::regnamespace AND relname ~ '^((all_)?(leaderboard|measurements|failures|imports)|libraries|peaks|roofline|transfers|energy)$'
        )
        SELECT DISTINCT ON (own.relname, own.attname) own.relname, own.attname,
               CASE own.attname WHEN 'stack' THEN 'The software that drives the device, such as rocm' ELSE other.meaning END AS meaning
        FROM columns own JOIN columns other ON other.attname = own.attname AND other.meaning IS NOT NULL WHERE own.meaning IS NULL
        ORDER BY own.relname, own.attname, own.relname = 'all_' || other.relname DESC, other.attrelid
    LOOP
        EXECUTE format('COMMENT ON COLUMN public.%I.%I IS %L', undescribed.relname, undescribed.attname, undescribed.meaning);
    END LOOP;
END $$;

-- Nothing reads these any more.
DROP VIEW first_counted_imports;
DROP TABLE first_standings, coverage;
ALTER TABLE imports DROP withdrawn;
