use gemmcrowd_core::{DeviceKind, DeviceRecord};
use serde_json::json;

use crate::{
    fixtures::{SLUG, gpu, named, usual_final},
    harness::Site,
    other_origins::{import, send},
};

fn slug_of(site: &Site, device: &DeviceRecord) -> String {
    site.volunteer().upload(device, &usual_final(&[(1, 2.0)])).device.slug
}

#[test]
fn one_model_has_one_row_and_chips_that_share_a_name_have_their_own() {
    let site = Site::start();
    let radeon = |name: &str, chip: Option<&str>| DeviceRecord {
        vendor: "AMD".into(),
        architecture: chip.map(str::to_owned),
        ..named(name)
    };
    let slugs = [
        // ROCm counts this chip's compute units in pairs.
        DeviceRecord { compute_units: 40, ..radeon("AMD Radeon(TM) Graphics", Some("gfx1035:xnack-")) },
        radeon("AMD Radeon Graphics (radeonsi, rembrandt, LLVM 17.0.6, DRM 3.57)", None),
        radeon("Radeon Graphics", None),
        radeon("AMD Radeon Graphics", Some("gfx90c")),
        // Now that two chips fit, a record that names neither joins neither.
        radeon("AMD Radeon Graphics", None),
    ]
    .map(|device| slug_of(&site, &device));
    let first = "amd-radeon-graphics";
    assert_eq!(slugs, [first, first, first, "amd-radeon-graphics-gfx90c", "amd-radeon-graphics-80cu"]);
    assert_eq!(site.entries().len(), 3);
}

#[test]
fn a_merge_pools_the_votes_and_redirects_and_an_alias_undoes_it() {
    let site = Site::start();
    let (other, other_slug) = (named("Testcard One"), "nvidia-testcard-one");
    assert_eq!([slug_of(&site, &gpu()), slug_of(&site, &other)], [SLUG, other_slug]);
    let before = site.entries();

    site.admin(&["device", "merge", other_slug, SLUG]);
    assert_eq!(site.entry()["evidence"], "reproduced");
    let response = site.request(reqwest::Method::GET, &format!("/devices/{other_slug}?sort=gain")).send().unwrap();
    assert_eq!(response.headers()["location"], format!("/devices/{SLUG}?sort=gain"));
    assert!(site.admin(&["device", "list"]).contains(&format!("(merged into {SLUG})")));
    assert_eq!(site.volunteer().upload(&DeviceRecord { driver: "2".into(), ..other }, &[]).device.slug, SLUG);

    site.admin(&["device", "alias", "Testcard One", other_slug]);
    assert_eq!(site.entries(), before);
}

#[test]
fn an_alias_takes_old_and_new_records_but_no_other_chip() {
    let site = Site::start();
    slug_of(&site, &gpu());
    let old = slug_of(&site, &named("GA000"));
    site.admin(&["device", "alias", "NVIDIA GA000", SLUG]);
    assert_eq!((&site.entry()["volunteers"], site.get(&format!("/devices/{old}")).0), (&2.into(), 307));
    assert_eq!(slug_of(&site, &DeviceRecord { driver: "2".into(), ..named("GA000") }), SLUG);
    assert_ne!(slug_of(&site, &DeviceRecord { compute_units: 40, ..named("GA000") }), SLUG);
}

#[test]
fn an_alias_fuses_neither_kinds_nor_chips_and_a_liar_cannot_name_a_chip() {
    let site = Site::start();
    let chip = |name: Option<&str>| DeviceRecord { architecture: name.map(str::to_owned), ..gpu() };
    let unnamed = slug_of(&site, &chip(None));
    site.volunteer().assignment(&chip(Some("invented")));
    assert_eq!(slug_of(&site, &chip(Some("SM8.0"))), unnamed);
    assert!(!site.page("/").contains("invented"));

    slug_of(&site, &chip(Some("SM9.0")));
    slug_of(&site, &DeviceRecord { kind: DeviceKind::Cpu, ..chip(None) });
    site.admin(&["device", "alias", "Testcard 1", &unnamed]);
    assert_eq!(site.entries().len(), 3);
}

#[test]
fn unmerge_restores_exactly_what_was_also_in_a_chain() {
    let site = Site::start();
    let [a, b, c] = ["A", "B", "C"].map(|name| slug_of(&site, &named(&format!("Card {name}"))));
    let twin = slug_of(&site, &DeviceRecord { compute_units: 40, ..named("Card A") });
    send(&site.volunteer(), &import(json!({ "name": "NVIDIA Card A", "compute_units": 80 }), &[0.5]));
    let everything =
        || ["leaderboard", "devices", "imports", "results"].map(|name| site.page(&format!("/api/v1/{name}.csv")));
    let mut states = Vec::new();
    for (from, into) in [(&twin, &a), (&a, &b), (&b, &c)] {
        states.push((from, everything()));
        site.admin(&["device", "merge", from, into]);
    }
    assert_eq!(site.entry()["volunteers"], 4);
    for (merged, before) in states.into_iter().rev() {
        site.admin(&["device", "unmerge", merged]);
        assert_eq!(everything(), before);
    }
    assert!(!site.try_admin(&["device", "unmerge", &a]).status.success());
}

#[test]
fn only_what_counts_names_a_model_and_an_admin_can_rename_it() {
    let site = Site::start();
    let (liar, mangled) = (site.volunteer(), named("NVIDIA t-e-S-T-c\u{430}rd\u{200b} 1"));
    liar.assignment(&mangled);
    liar.upload(&mangled, &[]);
    assert_eq!(site.admin(&["device", "list"]).lines().count(), 1);

    let first_slug = liar.upload(&mangled, &usual_final(&[])).device.slug;
    slug_of(&site, &gpu());
    liar.upload(&named("NVIDIA Invented"), &usual_final(&[]));
    assert_eq!(site.entries().len(), 2, "a look-alike makes no second model");
    site.admin(&["volunteer", "ban", &liar.id]);
    assert_eq!(site.entry()["device"], json!({ "name": "NVIDIA Testcard 1", "slug": SLUG }));
    assert_eq!(site.get(&format!("/devices/{first_slug}")).0, 307);
    site.admin(&["volunteer", "erase", &liar.id]);
    assert_eq!(site.admin(&["sql", "-At", "-c", "SELECT slug FROM internal.device_models"]).trim(), SLUG);

    site.admin(&["device", "rename", SLUG, "The Card"]);
    slug_of(&site, &DeviceRecord { driver: "2".into(), ..gpu() });
    assert_eq!(
        site.json("/api/v1/leaderboard?q=the+card")["entries"][0]["device"],
        json!({ "name": "The Card", "slug": SLUG })
    );
    assert!(site.admin(&["device", "rename", SLUG]).contains("NVIDIA Testcard 1"));
}

#[test]
fn a_lie_about_a_model_that_imports_name_ends_with_a_ban() {
    let site = Site::start();
    send(&site.volunteer(), &import(json!({ "name": gpu().name }), &[0.5]));
    let (liar, as_cpu) = (site.volunteer(), DeviceRecord { kind: DeviceKind::Cpu, ..gpu() });
    let kind = || site.json("/api/v1/devices?all=true")["devices"][0]["type"].clone();
    liar.assignment(&as_cpu);
    assert_eq!(kind(), "unknown");
    liar.upload(&as_cpu, &usual_final(&[]));
    site.admin(&["volunteer", "ban", &liar.id]);
    assert_eq!(kind(), "unknown");
}
