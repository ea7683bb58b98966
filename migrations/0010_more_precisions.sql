DO $$
DECLARE
    view_name text;
BEGIN
    FOREACH view_name IN ARRAY ARRAY['leaderboard', 'measurements', 'failures', 'imports', 'selectors'] LOOP
        EXECUTE format('COMMENT ON COLUMN public.%I.precision IS %L', view_name,
                       'h, s, d, c, z, b (bfloat16), or weights times single precision: hs, bs, q8 or q4');
    END LOOP;
END $$;
