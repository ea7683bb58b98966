-- The public views, on the tables of the migration before. Their columns stay, and new ones come last.
SET LOCAL search_path = internal, public;

CREATE OR REPLACE VIEW public.leaderboard AS
SELECT
    d.slug AS device_slug,
    d.title AS device,
    d.vendor,
    p.problem ->> 'precision' AS precision,
    (p.problem -> 'm')::integer AS m,
    (p.problem -> 'n')::integer AS n,
    (p.problem -> 'k')::integer AS k,
    p.problem ->> 'trans' AS trans,
    c.config ->> 'family' AS family,
    (c.config -> 'revision')::bigint AS revision,
    c.config -> 'config' AS config,
    s.gflops,
    (s.tally #> '{time_ms,median}')::float8 AS time_ms,
    (s.tally #> '{time_ms,low}')::float8 AS time_ms_low,
    (s.tally #> '{time_ms,high}')::float8 AS time_ms_high,
    (s.tally -> 'gain')::float8 AS gain,
    s.evidence,
    (s.tally -> 'volunteers')::integer AS volunteers,
    (s.tally -> 'machines')::integer AS machines,
    s.result_id,
    (s.tally ->> 'measured_at')::timestamptz AS measured_at,
    s.stack,
    (s.tally -> 'is_default')::boolean AS is_default,
    (s.tally -> 'failures')::integer AS failures,
    s.found_by
FROM standings s
JOIN device_models d ON d.id = s.model_id
JOIN problems p ON p.id = s.problem_id
JOIN configs c ON c.id = s.config_id
WHERE s.is_shown;
COMMENT ON COLUMN public.leaderboard.time_ms_low IS 'The lower end of an interval that covers their noise and their disagreement';
COMMENT ON COLUMN public.leaderboard.stack IS 'Of the stacks that drive the model, the one with the strongest evidence, then the fastest';
COMMENT ON COLUMN public.leaderboard.is_default IS 'It is the kernel that runs without tuning';
COMMENT ON COLUMN public.leaderboard.failures IS 'Volunteers for whom it failed';
COMMENT ON COLUMN public.leaderboard.found_by IS 'The first of its voters; joins to contributors.id';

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

CREATE OR REPLACE VIEW public.imports AS
SELECT
    r.id,
    r.public_id AS import_id,
    d.slug AS device_slug,
    d.title AS device,
    r.volunteer_id AS contributor,
    p.problem ->> 'precision' AS precision,
    (p.problem -> 'm')::integer AS m,
    (p.problem -> 'n')::integer AS n,
    (p.problem -> 'k')::integer AS k,
    p.problem ->> 'trans' AS trans,
    r.library,
    r.parameters AS config,
    r.tool,
    r.statistic,
    r.scope,
    r.time_ms,
    2e-6 * (p.problem -> 'm')::float8 * (p.problem -> 'n')::float8 * (p.problem -> 'k')::float8
        * CASE WHEN p.problem ->> 'precision' IN ('c', 'z') THEN 4 ELSE 1 END / r.time_ms AS gflops,
    r.received_at
FROM counted_imported r
JOIN device_models d ON d.id = r.model_id
JOIN problems p ON p.id = r.problem_id
WHERE NOT r.is_copy;

-- Nothing reads these any more.
DROP VIEW first_counted_imports;
DROP TABLE first_standings, coverage;
ALTER TABLE imports DROP withdrawn;
