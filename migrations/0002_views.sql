-- The views that people query. Their names and columns are a promise: later migrations may add, but never change or remove.
SET LOCAL search_path = internal, public;

CREATE VIEW public.leaderboard AS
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
    s.median_ms AS time_ms,
    s.low_ms AS time_ms_low,
    s.high_ms AS time_ms_high,
    s.gain,
    s.evidence,
    s.volunteers,
    s.machines,
    s.result_id,
    s.measured_at
FROM standings s
JOIN device_models d ON d.id = s.model_id
JOIN problems p ON p.id = s.problem_id
JOIN configs c ON c.id = s.config_id
WHERE s.place = 0;
COMMENT ON VIEW public.leaderboard IS 'The entry for each model and problem.';
COMMENT ON COLUMN public.leaderboard.device_slug IS 'Joins to devices.slug';
COMMENT ON COLUMN public.leaderboard.device IS 'The name of the model';
COMMENT ON COLUMN public.leaderboard.vendor IS 'The maker';
COMMENT ON COLUMN public.leaderboard.precision IS 'h, s, d, c or z';
COMMENT ON COLUMN public.leaderboard.m IS 'Rows of C; matrices are column-major';
COMMENT ON COLUMN public.leaderboard.n IS 'Columns of C';
COMMENT ON COLUMN public.leaderboard.k IS 'Terms in each sum';
COMMENT ON COLUMN public.leaderboard.trans IS 'Transposes of A and B: n, t, or c for conjugate';
COMMENT ON COLUMN public.leaderboard.family IS 'The kernel family';
COMMENT ON COLUMN public.leaderboard.revision IS 'The revision of that family';
COMMENT ON COLUMN public.leaderboard.config IS 'The parameters, by name';
COMMENT ON COLUMN public.leaderboard.gflops IS 'GFLOP/s at the median time';
COMMENT ON COLUMN public.leaderboard.time_ms IS 'The median time of those whose votes count';
COMMENT ON COLUMN public.leaderboard.time_ms_low IS 'The lower end of its 95% interval';
COMMENT ON COLUMN public.leaderboard.time_ms_high IS 'The upper end';
COMMENT ON COLUMN public.leaderboard.gain IS 'Speed over the default kernel in the same final';
COMMENT ON COLUMN public.leaderboard.evidence IS 'single, reproduced or trusted';
COMMENT ON COLUMN public.leaderboard.volunteers IS 'Those whose votes count';
COMMENT ON COLUMN public.leaderboard.machines IS 'Their machines';
COMMENT ON COLUMN public.leaderboard.result_id IS 'The middle vote; joins to measurements.id';
COMMENT ON COLUMN public.leaderboard.measured_at IS 'When that was measured';

CREATE VIEW public.measurements AS
SELECT
    m.id,
    d.slug AS device_slug,
    d.title AS device,
    m.volunteer_id AS contributor,
    m.machine,
    r.driver,
    p.problem ->> 'precision' AS precision,
    (p.problem -> 'm')::integer AS m,
    (p.problem -> 'n')::integer AS n,
    (p.problem -> 'k')::integer AS k,
    p.problem ->> 'trans' AS trans,
    c.config ->> 'family' AS family,
    (c.config -> 'revision')::bigint AS revision,
    c.config -> 'config' AS config,
    m.purpose,
    CASE WHEN m.median_ms IS NULL THEN 'failed' ELSE m.status END AS status,
    CASE WHEN m.median_ms IS NULL THEN m.status END AS failure,
    CASE m.status WHEN 'timed' THEN m.median_ms END AS time_ms,
    CASE m.status WHEN 'abandoned' THEN m.median_ms END AS estimate_ms,
    m.low_ms AS time_ms_low,
    m.high_ms AS time_ms_high,
    2e-6 * (p.problem -> 'm')::float8 * (p.problem -> 'n')::float8 * (p.problem -> 'k')::float8
        * CASE WHEN p.problem ->> 'precision' IN ('c', 'z') THEN 4 ELSE 1 END / CASE m.status WHEN 'timed' THEN m.median_ms END AS gflops,
    ARRAY(SELECT json_array_elements_text(m.outcome -> 'samples_ms')::float8) AS samples_ms,
    m.run,
    m.final_id,
    (SELECT name FROM campaigns WHERE id = m.campaign_id) AS campaign,
    m.on_battery,
    m.drifted,
    m.client_version,
    m.measured_at,
    m.received_at
FROM counted_measurements m
JOIN device_models d ON d.id = m.model_id
JOIN problems p ON p.id = m.problem_id
JOIN configs c ON c.id = m.config_id
JOIN device_records r ON r.id = m.record_id;
COMMENT ON VIEW public.measurements IS 'Every measurement that counts: not withdrawn, cleaned away or from a banned volunteer.';
COMMENT ON COLUMN public.measurements.id IS 'As in the address of its page';
COMMENT ON COLUMN public.measurements.device_slug IS 'Joins to devices.slug';
COMMENT ON COLUMN public.measurements.device IS 'The name of the model';
COMMENT ON COLUMN public.measurements.contributor IS 'Joins to contributors.id';
COMMENT ON COLUMN public.measurements.machine IS 'A salted id for one physical device';
COMMENT ON COLUMN public.measurements.driver IS 'The version of the driver';
COMMENT ON COLUMN public.measurements.precision IS 'h, s, d, c or z';
COMMENT ON COLUMN public.measurements.m IS 'Rows of C; matrices are column-major';
COMMENT ON COLUMN public.measurements.n IS 'Columns of C';
COMMENT ON COLUMN public.measurements.k IS 'Terms in each sum';
COMMENT ON COLUMN public.measurements.trans IS 'Transposes of A and B: n, t, or c for conjugate';
COMMENT ON COLUMN public.measurements.family IS 'The kernel family';
COMMENT ON COLUMN public.measurements.revision IS 'The revision of that family';
COMMENT ON COLUMN public.measurements.config IS 'The parameters, by name';
COMMENT ON COLUMN public.measurements.purpose IS 'hint, search, random, control or final';
COMMENT ON COLUMN public.measurements.status IS 'timed, abandoned as slow, or failed';
COMMENT ON COLUMN public.measurements.failure IS 'The kind of failure, as in failures.failure';
COMMENT ON COLUMN public.measurements.time_ms IS 'The median, if it was timed and right';
COMMENT ON COLUMN public.measurements.estimate_ms IS 'One unchecked launch of a candidate that was clearly slow';
COMMENT ON COLUMN public.measurements.time_ms_low IS 'The lower end of its 95% interval';
COMMENT ON COLUMN public.measurements.time_ms_high IS 'The upper end';
COMMENT ON COLUMN public.measurements.gflops IS '2mnk, or 8mnk if complex, over time_ms';
COMMENT ON COLUMN public.measurements.samples_ms IS 'In the order taken';
COMMENT ON COLUMN public.measurements.run IS 'Shared by all that one search measured';
COMMENT ON COLUMN public.measurements.final_id IS 'Shared by those timed side by side in one final';
COMMENT ON COLUMN public.measurements.campaign IS 'The campaign that asked for it';
COMMENT ON COLUMN public.measurements.on_battery IS 'Whether the computer ran on its battery';
COMMENT ON COLUMN public.measurements.drifted IS 'The speed of the machine moved, so it does not rank';
COMMENT ON COLUMN public.measurements.client_version IS 'The release that measured it';
COMMENT ON COLUMN public.measurements.measured_at IS 'By the clock of the volunteer';
COMMENT ON COLUMN public.measurements.received_at IS 'By the clock of the database';

CREATE VIEW public.failures AS
SELECT
    m.id,
    d.slug AS device_slug,
    d.title AS device,
    m.volunteer_id AS contributor,
    m.machine,
    r.driver,
    p.problem ->> 'precision' AS precision,
    (p.problem -> 'm')::integer AS m,
    (p.problem -> 'n')::integer AS n,
    (p.problem -> 'k')::integer AS k,
    p.problem ->> 'trans' AS trans,
    c.config ->> 'family' AS family,
    (c.config -> 'revision')::bigint AS revision,
    c.config -> 'config' AS config,
    m.status AS failure,
    m.outcome ->> 'detail' AS detail,
    m.measured_at
FROM counted_measurements m
JOIN device_models d ON d.id = m.model_id
JOIN problems p ON p.id = m.problem_id
JOIN configs c ON c.id = m.config_id
JOIN device_records r ON r.id = m.record_id
WHERE m.median_ms IS NULL;
COMMENT ON VIEW public.failures IS 'The measurements that failed, with their reasons.';
COMMENT ON COLUMN public.failures.id IS 'Joins to measurements.id';
COMMENT ON COLUMN public.failures.device_slug IS 'Joins to devices.slug';
COMMENT ON COLUMN public.failures.device IS 'The name of the model';
COMMENT ON COLUMN public.failures.contributor IS 'Joins to contributors.id';
COMMENT ON COLUMN public.failures.machine IS 'A salted id for one physical device';
COMMENT ON COLUMN public.failures.driver IS 'The version of the driver';
COMMENT ON COLUMN public.failures.precision IS 'h, s, d, c or z';
COMMENT ON COLUMN public.failures.m IS 'Rows of C; matrices are column-major';
COMMENT ON COLUMN public.failures.n IS 'Columns of C';
COMMENT ON COLUMN public.failures.k IS 'Terms in each sum';
COMMENT ON COLUMN public.failures.trans IS 'Transposes of A and B: n, t, or c for conjugate';
COMMENT ON COLUMN public.failures.family IS 'The kernel family';
COMMENT ON COLUMN public.failures.revision IS 'The revision of that family';
COMMENT ON COLUMN public.failures.config IS 'The parameters, by name';
COMMENT ON COLUMN public.failures.failure IS 'does_not_fit, build_failed, launch_failed, wrong_result, timed_out or crashed';
COMMENT ON COLUMN public.failures.detail IS 'The message, without paths';
COMMENT ON COLUMN public.failures.measured_at IS 'By the clock of the volunteer';

CREATE VIEW public.devices AS
SELECT
    d.slug,
    d.title AS name,
    d.vendor,
    d.kind AS type,
    d.architecture,
    d.compute_units,
    count(DISTINCT k.problem_id) AS problems,
    count(DISTINCT k.volunteer_id) AS volunteers,
    count(DISTINCT k.machine) AS machines,
    array_remove(array_agg(DISTINCT r.driver), NULL) AS drivers
FROM device_models d
LEFT JOIN coverage k ON k.model_id = d.id
LEFT JOIN device_records r ON r.id = k.record_id
WHERE d.merged_into IS NULL
GROUP BY d.id;
COMMENT ON VIEW public.devices IS 'The models of device, without those merged into another.';
COMMENT ON COLUMN public.devices.slug IS 'As in the address of its page';
COMMENT ON COLUMN public.devices.name IS 'The name of the model';
COMMENT ON COLUMN public.devices.vendor IS 'The maker';
COMMENT ON COLUMN public.devices.type IS 'gpu, cpu, accelerator, or unknown if only imports name it';
COMMENT ON COLUMN public.devices.architecture IS 'The chip, where a driver tells';
COMMENT ON COLUMN public.devices.compute_units IS 'As OpenCL counts them';
COMMENT ON COLUMN public.devices.problems IS 'Problems with a final';
COMMENT ON COLUMN public.devices.volunteers IS 'Volunteers who held one';
COMMENT ON COLUMN public.devices.machines IS 'Their machines';
COMMENT ON COLUMN public.devices.drivers IS 'Their drivers';

CREATE VIEW public.contributors AS
SELECT
    v.id,
    v.name,
    v.trusted,
    v.banned,
    v.registered_at,
    count(DISTINCT k.model_id) AS models,
    count(DISTINCT k.machine) AS machines,
    coalesce(sum(k.finals), 0) AS finals
FROM volunteers v
LEFT JOIN coverage k ON k.volunteer_id = v.id
GROUP BY v.id;
COMMENT ON VIEW public.contributors IS 'Every volunteer, without email or token.';
COMMENT ON COLUMN public.contributors.id IS 'As in the address of their page';
COMMENT ON COLUMN public.contributors.name IS 'The name that they chose, if any';
COMMENT ON COLUMN public.contributors.trusted IS 'An admin vouches for them';
COMMENT ON COLUMN public.contributors.banned IS 'Their results count for nothing';
COMMENT ON COLUMN public.contributors.registered_at IS 'When they joined';
COMMENT ON COLUMN public.contributors.models IS 'Models on which they held a final';
COMMENT ON COLUMN public.contributors.machines IS 'Their machines';
COMMENT ON COLUMN public.contributors.finals IS 'Finals that they held';

CREATE VIEW public.imports AS
SELECT
    r.id,
    i.public_id AS import_id,
    d.slug AS device_slug,
    d.title AS device,
    i.volunteer_id AS contributor,
    p.problem ->> 'precision' AS precision,
    (p.problem -> 'm')::integer AS m,
    (p.problem -> 'n')::integer AS n,
    (p.problem -> 'k')::integer AS k,
    p.problem ->> 'trans' AS trans,
    r.library,
    r.parameters AS config,
    i.tool,
    i.statistic,
    i.scope,
    r.time_ms,
    2e-6 * (p.problem -> 'm')::float8 * (p.problem -> 'n')::float8 * (p.problem -> 'k')::float8
        * CASE WHEN p.problem ->> 'precision' IN ('c', 'z') THEN 4 ELSE 1 END / r.time_ms AS gflops,
    i.received_at
FROM imported_results r
JOIN counted_imports i ON i.id = r.import_id
JOIN device_models d ON d.id = i.model_id
JOIN problems p ON p.id = r.problem_id;
COMMENT ON VIEW public.imports IS 'What other tools measured. Nothing here was checked, and nothing ranks.';
COMMENT ON COLUMN public.imports.id IS 'From the content of the result';
COMMENT ON COLUMN public.imports.import_id IS 'Shared by the results of one file; `result withdraw` takes it';
COMMENT ON COLUMN public.imports.device_slug IS 'Joins to devices.slug';
COMMENT ON COLUMN public.imports.device IS 'The name of the model';
COMMENT ON COLUMN public.imports.contributor IS 'Joins to contributors.id';
COMMENT ON COLUMN public.imports.precision IS 'h, s, d, c or z';
COMMENT ON COLUMN public.imports.m IS 'Rows of C; matrices are column-major';
COMMENT ON COLUMN public.imports.n IS 'Columns of C';
COMMENT ON COLUMN public.imports.k IS 'Terms in each sum';
COMMENT ON COLUMN public.imports.trans IS 'Transposes of A and B: n, t, or c for conjugate';
COMMENT ON COLUMN public.imports.library IS 'What was timed';
COMMENT ON COLUMN public.imports.config IS 'Its parameters, by name';
COMMENT ON COLUMN public.imports.tool IS 'clblast_client, clblast_tuner or kernel_tuner';
COMMENT ON COLUMN public.imports.statistic IS 'minimum or mean';
COMMENT ON COLUMN public.imports.scope IS 'kernel for the bare kernel, or routine';
COMMENT ON COLUMN public.imports.time_ms IS 'As the tool gave it';
COMMENT ON COLUMN public.imports.gflops IS '2mnk, or 8mnk if complex, over time_ms';
COMMENT ON COLUMN public.imports.received_at IS 'By the clock of the database';
