//! One protocol version, and one name for each table of data.

use gemmcrowd_core::{
    DeviceRecord, Problem,
    protocol::{PROTOCOL_HEADER, PROTOCOL_VERSION},
};
use reqwest::Method;
use serde_json::json;

use crate::{
    data::{rows, unzip},
    fixtures::{SLUG, final_of, gpu, square, usual_final},
    harness::{Site, answer},
    other_origins::{import, send},
};

#[test]
fn a_client_of_another_protocol_is_told_which_side_to_upgrade_and_nothing_is_stored() {
    let site = Site::start();
    let volunteer = site.volunteer();
    let put = |name: &str, value: &str| {
        let request = volunteer.request(Method::PUT, &format!("batches/{}", uuid::Uuid::max())).header(name, value);
        answer(request.json(&volunteer.batch(&gpu(), &usual_final(&[]))))
    };
    let (old, new) = (put("user-agent", "gemmcrowd/0.2.0"), put(PROTOCOL_HEADER, &(PROTOCOL_VERSION + 1).to_string()));
    assert!(old.0 == 409 && old.1.contains("upgrade gemmcrowd"), "{old:?}");
    assert!(new.0 == 409 && new.1.contains("upgrade the server"), "{new:?}");
    assert!(site.entries().is_empty());
    assert_eq!(put(PROTOCOL_HEADER, &PROTOCOL_VERSION.to_string()).0, 200);
}

#[test]
fn views_routes_and_snapshots_hold_batches_long_problems_medians_and_every_stack() {
    let site = Site::start();
    let volunteer = site.volunteer();
    let (batch, long) = (square(1024).with_batch(36), Problem::COMMON.with_size([8, 8, 2_000_000]));
    let finals = [square(1024), batch, long].map(|problem| final_of(problem, 50.0, &[(1, 2.0), (2, 0.0)]));
    volunteer.upload(&gpu(), &finals.concat());
    let under_rusticl = DeviceRecord { stack: Some("rusticl".into()), ..gpu() };
    volunteer.on_new_machine().upload(&under_rusticl, &final_of(square(1024), 100.0, &[]));
    let mut file = import(json!({ "name": "Only imported" }), &[0.5]);
    (file["tool"], file["statistic"]) = (json!("gemmcrowd"), json!("median"));
    send(&volunteer, &file);

    let path = site.folder.path().join("snapshot.zip");
    site.admin(&["snapshot", "--out", path.to_str().unwrap()]);
    let files = unzip(std::fs::read(path).unwrap());
    for (name, view, count) in [
        ("leaderboard", "leaderboard", 4),
        ("results", "measurements", 10),
        ("imports", "imports", 1),
        ("devices", "devices", 2),
    ] {
        let csv = site.page(&format!("/api/v1/{name}.csv"));
        assert_eq!((rows(&csv).len(), &files[&format!("{name}.csv")]), (count, &csv), "{name}");
        assert_eq!(site.sql(&format!("SELECT count(*) FROM {view}")), format!("{count}\n"));
    }
    let columns = ["stack", "batch", "k", "ties_default", "is_best_stack"];
    let lines =
        rows(&files["leaderboard.csv"]).into_iter().map(|row| columns.map(|name| row[name].clone()).join(" ") + "\n");
    let expected =
        "nvidia 36 1024 false true\nnvidia 1 1024 false true\nrusticl 1 1024 true false\nnvidia 1 2000000 false true\n";
    assert_eq!(lines.collect::<String>(), expected);
    assert_eq!(
        site.sql(
            "SELECT stack, batch, k, ties_default::text, is_best_stack::text FROM leaderboard ORDER BY gflops DESC"
        ),
        expected
    );
    assert_eq!(site.sql("SELECT count(*) FROM leaderboard WHERE gain_low < 2 AND 2 < gain_high"), "3\n");
    assert_eq!(
        site.sql("SELECT round(max(gflops)) FROM measurements WHERE batch = 36"),
        format!("{:.0}\n", batch.gflops(25.0))
    );
    assert_eq!(site.json(&format!("/api/v1/results/{}", finals[1][1].id))["problem"]["batch"], 36);
    assert!(site.page(&format!("/devices/{SLUG}")).contains("SGEMM 1024³ nn, batch 36"));
}
