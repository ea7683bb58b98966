-- Batches, long problems and observations. The first release's views keep to the first release's kinds.
SET LOCAL search_path = internal, public;

-- What a reader must know in order to understand it.
ALTER TABLE problems ADD kinds text[] NOT NULL GENERATED ALWAYS AS (array_remove(ARRAY[
    CASE WHEN problem -> 'batch' IS NOT NULL THEN 'batch' END,
    CASE WHEN greatest((problem -> 'm')::integer, (problem -> 'n')::integer, (problem -> 'k')::integer) > 1048576 THEN 'long' END
], NULL)) STORED;
CREATE INDEX ON problems (id) INCLUDE (kinds) WHERE kinds <> '{}';

-- Each winner is also timed on many shapes, for a selector.
ALTER TABLE campaigns ADD surveys boolean NOT NULL DEFAULT false;

CREATE INDEX entries_of_a_problem ON standings (problem_id, result_id) INCLUDE (config_id) WHERE place = 0;

-- What is measured besides candidates. None of it votes.
CREATE TABLE observations (
    id uuid PRIMARY KEY,
    volunteer_id uuid NOT NULL REFERENCES volunteers ON DELETE CASCADE,
    machine uuid NOT NULL,
    record_id bigint NOT NULL,
    kind text NOT NULL,
    problem_id bigint NOT NULL,
    config_id bigint,
    run uuid NOT NULL,
    -- As the API spells it.
    finding json NOT NULL,
    -- More than one only in a survey.
    timings integer NOT NULL,
    withdrawn boolean NOT NULL DEFAULT false,
    measured_at timestamptz NOT NULL,
    received_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON observations (record_id, kind, problem_id, volunteer_id);
CREATE INDEX ON observations (record_id, problem_id, config_id) WHERE kind = 'transfer';
CREATE INDEX ON observations (volunteer_id);

CREATE VIEW counted_observations AS
SELECT o.*, r.model_id, r.stack FROM observations o JOIN device_records r ON r.id = o.record_id
WHERE NOT withdrawn AND NOT EXISTS (SELECT FROM volunteers WHERE id = o.volunteer_id AND banned);

-- Who has surveyed what. It tells whether a selector is current, without a survey being read.
CREATE TABLE surveyors (
    record_id bigint NOT NULL,
    problem_id bigint NOT NULL,
    volunteer_id uuid NOT NULL REFERENCES volunteers ON DELETE CASCADE,
    -- It rises whenever their surveys change.
    changes integer NOT NULL DEFAULT 1,
    PRIMARY KEY (record_id, problem_id, volunteer_id)
);
CREATE INDEX ON surveyors (volunteer_id);

-- Fitted when someone asks, and kept while what it was fitted to stays the same.
CREATE TABLE selectors (
    model_id bigint NOT NULL REFERENCES device_models ON DELETE CASCADE,
    stack text NOT NULL,
    precision text NOT NULL,
    evidence text NOT NULL,
    fitted_to bytea NOT NULL,
    -- Null if the surveys were too few.
    selector json,
    PRIMARY KEY (model_id, stack, precision, evidence)
);

-- A problem's fields as columns.
CREATE VIEW spelt_problems AS
SELECT id, problem, kinds, fields.*,
       2.0::float8 * m * n * k * batch * CASE WHEN precision IN ('c', 'z') THEN 4 ELSE 1 END AS operations,
       (m::float8 * k + k::float8 * n + m::float8 * n) * batch
           * CASE precision WHEN 'h' THEN 2 WHEN 's' THEN 4 WHEN 'z' THEN 16 ELSE 8 END AS bytes
FROM problems, LATERAL (
    SELECT problem ->> 'precision' AS precision, (problem -> 'm')::integer AS m, (problem -> 'n')::integer AS n,
           (problem -> 'k')::integer AS k, problem ->> 'trans' AS trans, coalesce((problem -> 'batch')::integer, 1) AS batch
) fields;

-- In the views below each volunteer has one voice, their latest, and a figure is the middle volunteer's.

CREATE VIEW observed_libraries AS
SELECT model_id, stack, problem_id, library, version,
       percentile_cont(0.5) WITHIN GROUP (ORDER BY time_ms / winner_ms) AS share,
       min(time_ms / winner_ms) AS share_low, max(time_ms / winner_ms) AS share_high,
       percentile_cont(0.5) WITHIN GROUP (ORDER BY operations / time_ms / 1e6) AS library_gflops,
       percentile_cont(0.5) WITHIN GROUP (ORDER BY operations / winner_ms / 1e6) AS gflops,
       count(*) AS volunteers
FROM (SELECT DISTINCT ON (model_id, stack, problem_id, library, version, volunteer_id) model_id, stack, problem_id, found.*
      FROM counted_observations, json_to_record(finding) AS found (library text, version text, time_ms float8, winner_ms float8)
      WHERE kind = 'library' ORDER BY model_id, stack, problem_id, library, version, volunteer_id, measured_at DESC, id) latest
JOIN spelt_problems p ON p.id = problem_id
GROUP BY model_id, stack, problem_id, library, version;

-- A device's page reads this, so it takes only a sample of a popular model's probes.
CREATE VIEW observed_peaks AS
SELECT model_id, stack, precision,
       percentile_cont(0.5) WITHIN GROUP (ORDER BY gflops) AS gflops,
       percentile_cont(0.5) WITHIN GROUP (ORDER BY gbs) AS gbs,
       count(*) AS volunteers
FROM (SELECT DISTINCT ON (r.model_id, r.stack, precision, volunteer_id) r.model_id, r.stack, precision, found.*
      FROM device_records r, unnest(ARRAY['s', 'd']) AS precision, LATERAL (
          SELECT * FROM counted_observations WHERE record_id = r.id AND kind = 'peak' AND problem_id = (
              SELECT id FROM problems
              WHERE problem = jsonb_build_object('precision', precision, 'm', 1024, 'n', 1024, 'k', 1024, 'trans', 'nn'))
          ORDER BY volunteer_id, measured_at DESC LIMIT 100
      ) o, json_to_record(finding) AS found (gflops float8, gbs float8)
      ORDER BY r.model_id, r.stack, precision, volunteer_id, measured_at DESC, o.id) latest
GROUP BY model_id, stack, precision;

CREATE VIEW observed_rooflines AS
SELECT peak.model_id, peak.stack, s.problem_id, s.family, s.gflops, operations / bytes AS intensity,
       peak.gflops AS peak_gflops, peak.gbs AS peak_gbs,
       s.gflops / least(peak.gflops, peak.gbs * operations / bytes) AS share,
       CASE WHEN peak.gbs * operations / bytes < peak.gflops THEN 'memory' ELSE 'arithmetic' END AS bound,
       CASE WHEN s.gflops > peak.gflops THEN 'Faster than the probe, which does not reach matrix units'
            WHEN s.gflops > peak.gbs * operations / bytes THEN 'Faster than memory, as the matrices stay in a cache' END AS note
FROM observed_peaks peak
JOIN standings s ON (s.model_id, s.stack, s.place) = (peak.model_id, peak.stack, 0)
JOIN spelt_problems p ON p.id = s.problem_id AND peak.precision = CASE WHEN p.precision IN ('d', 'z') THEN 'd' ELSE 's' END;

CREATE VIEW observed_transfers AS
SELECT model_id, stack, problem_id, config_id,
       percentile_cont(0.5) WITHIN GROUP (ORDER BY winner_ms / time_ms) AS share,
       count(*) AS volunteers, count(failure) AS failures, mode() WITHIN GROUP (ORDER BY failure) AS failure,
       ARRAY(SELECT DISTINCT slug FROM standings s JOIN device_models d ON d.id = s.model_id
             WHERE (s.problem_id, s.config_id, s.place) = (latest.problem_id, latest.config_id, 0) ORDER BY 1) AS winner_of
FROM (SELECT DISTINCT ON (model_id, stack, problem_id, config_id, volunteer_id) model_id, stack, problem_id, config_id, found.*
      FROM counted_observations, json_to_record(finding) AS found (time_ms float8, winner_ms float8, failure text)
      WHERE kind = 'transfer' ORDER BY model_id, stack, problem_id, config_id, volunteer_id, measured_at DESC, id) latest
GROUP BY model_id, stack, problem_id, config_id;

CREATE VIEW observed_energy AS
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
      FROM counted_observations, json_to_record(finding)
           AS found (time_ms float8, joules float8, uncertainty_joules float8, clock_mhz integer, memory_clock_mhz integer, celsius integer)
      WHERE kind = 'energy' ORDER BY model_id, stack, problem_id, config_id, volunteer_id, measured_at DESC, id) latest
GROUP BY model_id, stack, problem_id, config_id;
