-- Selectors are tested corrections to the defaults, which a background job fits.
SET LOCAL search_path = internal, public;

-- The surveys stay among the observations. All so far were timed with the matrices in the cache, and count in no selector.
TRUNCATE surveyors, selectors;

-- `selector` holds only the pairs of transposes that gain, and is null if none does.
ALTER TABLE selectors
    ADD transposes text[] NOT NULL,
    ADD gain real,
    ADD least_gain real,
    ADD tested_shapes integer,
    ADD volunteers integer NOT NULL,
    ADD probed jsonb,
    -- What the next volunteers should time, and search.
    ADD rivals json NOT NULL,
    ADD weakest json NOT NULL,
    ADD fitted_at timestamptz NOT NULL DEFAULT now();

CREATE VIEW public.selectors AS
SELECT d.slug AS device_slug, d.title AS device, stack, precision, evidence,
       array_to_string(transposes, ' ') AS transposes, gain, least_gain, tested_shapes, volunteers, fitted_at
FROM internal.selectors JOIN device_models d ON d.id = model_id WHERE d.is_counted;
COMMENT ON VIEW public.selectors IS 'What the crowd table gains over the default kernels, for each model, stack and precision that was surveyed.';
COMMENT ON COLUMN public.selectors.device_slug IS 'The model, as in addresses';
COMMENT ON COLUMN public.selectors.device IS 'The model''s name';
COMMENT ON COLUMN public.selectors.stack IS 'The software that drives the device';
COMMENT ON COLUMN public.selectors.evidence IS 'The table that it is in: single, reproduced or trusted';
COMMENT ON COLUMN public.selectors.transposes IS 'The pairs for which it gains. The others keep the defaults';
COMMENT ON COLUMN public.selectors.gain IS 'Speed over the defaults'' on shapes that the fit did not see, as a geometric mean. Null if nothing gains';
COMMENT ON COLUMN public.selectors.least_gain IS 'The same on the worst of those shapes';
COMMENT ON COLUMN public.selectors.tested_shapes IS 'How many those were';
COMMENT ON COLUMN public.selectors.volunteers IS 'Whose surveys it was fitted to';
COMMENT ON COLUMN public.selectors.fitted_at IS 'When it was';
