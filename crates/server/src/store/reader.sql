-- Roles belong to a whole Postgres and are in no backup, so this runs at every start, and not as a migration.
DO $$
BEGIN
    IF to_regrole('gemmcrowd_reader') IS NULL THEN
        BEGIN
            CREATE ROLE gemmcrowd_reader NOLOGIN;
            GRANT gemmcrowd_reader TO CURRENT_USER;
        EXCEPTION WHEN duplicate_object OR unique_violation THEN
            -- The server of another database was faster.
        END;
    END IF;
    EXECUTE (
        SELECT coalesce('GRANT SELECT ON ' || string_agg(oid::regclass::text, ', ') || ' TO gemmcrowd_reader', '')
        FROM pg_class
        WHERE relnamespace = 'public'::regnamespace AND relkind = 'v'
          AND relname IN ('leaderboard', 'measurements', 'devices', 'contributors', 'failures', 'imports',
                          'libraries', 'peaks', 'roofline', 'transfers', 'energy', 'observations', 'drivers', 'selectors')
          AND NOT has_table_privilege('gemmcrowd_reader', oid, 'SELECT')
    );
EXCEPTION WHEN insufficient_privilege THEN
    -- Whoever may create roles can make it, and the next start grants it the views.
END $$;
