//! What a released version stored must open in this one.

use std::sync::Arc;

use crate::{
    fixtures::{SLUG, gpu, usual_final},
    harness::{Site, open_folder},
};

/// Postgres holds these checksums on every site, and the server refuses to start if a migration differs from its own.
#[test]
fn released_migrations_are_unchanged() {
    let released = "1|c5aa612c8ed82d0dab0797b20a1d62b8\n2|372ee8932a4f162c009dfab8c4bfb57b\n\
                    3|ae52d8fab4e283705af26fef7782afdd\n4|d4fe5525896ac62dac9e6255ff807aee\n\
                    5|3a03c269bf05ab9a549aaff1d8994a6d\n";
    let sql = "SELECT version, left(encode(checksum, 'hex'), 32) FROM _sqlx_migrations ORDER BY version";
    let applied = Site::start().admin(&["sql", "-At", "-c", sql]);
    assert!(applied.starts_with(released), "add a migration instead of editing one:\n{applied}");
}

#[test]
fn a_backup_of_the_first_release_comes_back_and_takes_new_results() {
    let site = Site::start_in(Arc::new(open_folder()), &[]);
    site.admin(&["restore", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/site/migration-2.dump")]);
    let count = |view: &str| site.admin(&["sql", "-At", "-c", &format!("SELECT count(*) FROM {view}")]);
    assert_eq!(["measurements", "failures", "imports"].map(count), ["8\n", "1\n", "1\n"]);
    let entries = site.entries();
    assert_eq!(entries.len(), 2);
    site.admin(&["rebuild"]);
    assert_eq!(site.entries(), entries);
    assert!(site.admin(&["campaign", "list"]).contains("What the crowd table needs"));

    let mut returning = site.volunteer();
    // This token opens nothing but the sample.
    returning.token = "gc_5ff9bdefd1fd6defdca13dae8f95440966d55547408286dda849810263abd0bd".into();
    assert_eq!(returning.upload(&gpu(), &usual_final(&[(1, 2.0)])).device.slug, SLUG);
}

/// In that backup, one card is two models, two cards under zink are one, an admin has merged two others, and
/// two volunteers with look-alike names have sent one file.
#[test]
fn the_first_releases_models_are_mapped_anew_and_ranked_anew_and_its_addresses_still_lead_somewhere() {
    let site = Site::start_in(Arc::new(open_folder()), &[]);
    site.admin(&["restore", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/site/migration-2-devices.dump")]);
    let query = |sql: &str| site.admin(&["sql", "-At", "-F", " ", "-c", sql]);
    assert_eq!(
        query(
            "SELECT name, stacks, gain, evidence FROM devices JOIN leaderboard ON device_slug = slug WHERE is_best_stack ORDER BY 1"
        ),
        "AMD Radeon RX 6800 {rocm,rusticl} 2.5 single\nNVIDIA GeForce GTX 1060 {rusticl} 2.5 single\n\
         NVIDIA GeForce RTX 3080 {rusticl} 3 single\nNVIDIA Testcard 1 {nvidia} 2.5 reproduced\n"
    );
    for slug in ["amd-radeon-rx-6800", "amd-radeon-rx-6800-gfx1030", "nvidia-zink-vulkan-1-3", "nvidia-testcard-one"] {
        assert_eq!(site.get(&format!("/api/v1/leaderboard?device={slug}")).0, 200, "{slug}");
    }
    site.admin(&["device", "unmerge", "nvidia-testcard-one"]);
    assert_eq!(site.entries().len(), 5);

    assert_eq!(
        query("SELECT count(DISTINCT name), count(*) FILTER (WHERE name LIKE '% (%') FROM contributors"),
        "2 1\n"
    );
    site.admin(&["volunteer", "erase", query("SELECT contributor FROM imports").trim()]);
    assert_eq!(query("SELECT count(*) FROM imports"), "1\n");
}

/// That backup has a batch, a probe, an imported median, and an admin's own views on `leaderboard` and `all_leaderboard`.
#[test]
fn a_backup_of_the_second_release_comes_back_whole_and_as_the_same_site_each_time() {
    let (site, backup) = (Site::start(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/site/migration-5.dump"));
    site.admin(&["restore", backup]);
    let count = |view: &str| site.sql(&format!("SELECT count(*) FROM {view}")).trim().to_owned();
    let views = [
        "measurements",
        "leaderboard",
        "imports",
        "libraries",
        "peaks",
        "roofline",
        "transfers",
        "energy",
        "own_view",
        "own_view_of_all",
    ];
    assert_eq!(views.map(count).join(" "), "8 2 1 1 1 0 1 1 2 2");
    assert_eq!(count("leaderboard WHERE batch > 1 AND gain_low <= gain_high"), "1");
    assert_eq!(count("pg_views WHERE schemaname = 'public' AND viewname LIKE 'all%'"), "0");
    let id = site.json("/api/v1/site")["id"].take();
    site.go_back_to(backup);
    assert_eq!(site.json("/api/v1/site")["id"], id);
    assert_eq!(site.volunteer().upload(&gpu(), &usual_final(&[(1, 2.0)])).device.slug, SLUG);
}

/// In that backup, two pairs of Intel chips are one model each, and two Malis are two models each. An admin has merged
/// one of those Intel models, and half of one Mali, into other models.
#[test]
fn the_second_releases_models_are_parted_and_joined_and_an_admins_merges_stay() {
    let site = Site::start();
    site.admin(&["restore", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/site/migration-5-devices.dump")]);
    assert_eq!(
        site.sql("SELECT name, machines FROM devices ORDER BY 1"),
        "ARM Mali-G57 2\nARM Mali-Testchip 3\nIntel Arc Z999 3\nIntel Graphics 0xf001 1\nIntel Graphics 0xf002 1\n"
    );
    for slug in ["arm-mali-g52", "arm-mali-g52-mc2", "arm-mali-g57", "intel-graphics", "intel-graphics-ip-99-1"] {
        assert_eq!(site.get(&format!("/api/v1/leaderboard?device={slug}")).0, 200, "{slug}");
    }
}
