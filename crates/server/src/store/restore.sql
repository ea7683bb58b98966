-- Opens the transaction in which a backup is restored, and clears a site of any release that nobody has used.
SET client_min_messages = error;
BEGIN;
DO $$
BEGIN
    IF to_regnamespace('internal') IS NULL THEN
        RETURN;
    END IF;
    LOCK internal.volunteers, internal.campaigns;
    IF EXISTS (SELECT FROM internal.volunteers) OR (SELECT count(*) > 1 FROM internal.campaigns) THEN
        RAISE 'this database is in use: restore into a new --data-dir or an empty database';
    END IF;
    -- Without CASCADE, so that an admin's own views on these are not lost unseen.
    DROP VIEW leaderboard, measurements, failures, devices, contributors, imports;
    DROP VIEW IF EXISTS all_leaderboard, all_measurements, all_failures, all_imports, libraries, peaks, roofline, transfers, energy;
    DROP VIEW IF EXISTS public.observations, public.drivers, public.selectors;
    DROP TABLE _sqlx_migrations;
    DROP SCHEMA internal CASCADE;
END $$;
