//! A reader who declares nothing gets only what the first release knew.

use gemmcrowd_core::{
    Config, Problem, Revisions,
    protocol::{FAMILIES_HEADER, KINDS_HEADER},
};
use gemmcrowd_kernels::{Catalog, defaults};
use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    data::{rows, unzip},
    fixtures::{SLUG, final_of, gpu, square},
    harness::{Site, Volunteer, answer},
    other_origins::{import, send},
};

#[test]
fn batches_and_long_problems_reach_only_the_routes_views_and_files_that_were_asked_for_them() {
    let site = Site::start();
    let volunteer = site.current_volunteer();
    let (batch, long) = (square(1024).with_batch(36), Problem::COMMON.with_size([8, 8, 2_000_000]));
    let finals = [square(1024), batch, long].map(|problem| final_of(problem, 50.0, &[(1, 2.0), (2, 0.0)]));
    volunteer.upload(&gpu(), &finals.concat());

    let (compared, theirs) =
        (format!("compare.csv?a={SLUG}&b={SLUG}"), format!("finals.csv?contributor={}", volunteer.id));
    for (route, each) in
        [("leaderboard.csv?", 1), ("results.csv?", 3), ("problems.csv?", 1), (&compared, 1), (&theirs, 1)]
    {
        let count = |kinds: &str| rows(&site.page(&format!("/api/v1/{route}&kinds={kinds}"))).len();
        assert_eq!(["", "batch", "all", "later"].map(count), [1, 2, 3, 2].map(|count| count * each), "{route}");
    }
    let batches = |query: &str| -> Vec<_> {
        rows(&site.page(&format!("/api/v1/leaderboard.csv?{query}"))).iter().map(|row| row["batch"].clone()).collect()
    };
    assert_eq!([batches("batch=36"), batches("size=1024&batch=1&kinds=all")], [["36"], [""]]);
    assert!(site.entry()["problem"].get("batch").is_none());
    assert!(
        site.page("/api/v1/coverage?kinds=all").contains("batch") && !site.page("/api/v1/coverage").contains("batch")
    );

    let result = format!("/api/v1/results/{}", finals[1][1].id);
    assert_eq!(
        [site.get(&result).0, answer(site.request(Method::GET, &result).header(KINDS_HEADER, "batch")).0],
        [404, 200]
    );
    assert!(site.page(&format!("/devices/{SLUG}")).contains("SGEMM 1024³ nn, batch 36"));

    let query = |sql: &str| site.admin(&["sql", "--read-only", "-At", "-F", " ", "-c", sql]);
    for view in ["leaderboard", "failures"] {
        assert_eq!(query(&format!("SELECT count(*), (SELECT count(*) FROM all_{view}) FROM {view}")), "1 3\n");
    }
    let rate: f64 = query("SELECT max(gflops) FROM all_measurements WHERE batch = 36").trim().parse().unwrap();
    assert!((rate / batch.gflops(25.0) - 1.0).abs() < 1e-9);

    let path = site.folder.path().join("snapshot.zip");
    site.admin(&["snapshot", "--out", path.to_str().unwrap()]);
    let files = unzip(std::fs::read(path).unwrap());
    assert_eq!(["results.csv", "later_results.csv"].map(|name| rows(&files[name]).len()), [3, 6]);
}

#[test]
fn a_client_of_the_first_release_is_sent_no_problem_kernel_or_task_that_it_lacks() {
    let site = Site::start();
    let (first, current) =
        (Volunteer { families: Revisions::of_first_release(), ..site.volunteer() }, site.current_volunteer());
    let add = |name: &str, rest: &str| {
        site.admin(&["campaign", "add", &site.write("c.toml", &format!("name = '{name}'\n{rest}"))])
    };
    add("batched", "problems = [{ size = 64, batch = 8 }]");
    add("filled", "problems = [{ size = 64 }]\nparameters.tiled.fill = 1");
    add("narrowed", "survey = true\nproblems = [{ size = '4096x1x4096' }]\nparameters.tiled.tile_m = 64");
    for (campaign, statuses) in [("batched", [204, 200]), ("filled", [204, 200]), ("narrowed", [200, 200])] {
        assert_eq!([&first, &current].map(|it| it.ask(&gpu(), Some(campaign)).0), statuses, "{campaign}");
    }

    let problem = Problem::COMMON.with_size([4096, 1, 4096]);
    let skinny: Config = defaults(&gpu(), &problem).remove(0);
    let mut results = final_of(problem, 1.0, &[(1, 2.0), (2, 4.0)]);
    results[2].config = skinny;
    current.upload(&gpu(), &results);
    let [old, new] = [&first, &current].map(|it| it.ask(&gpu(), Some("narrowed")).1);
    assert!(!old.contains("skinny") && !old.contains("survey") && old.contains("simple"), "{old}");
    assert!(new.contains(r#""incumbent":{"family":"skinny""#) && new.contains(r#""survey":true"#), "{new}");

    let known = Catalog::default().revisions().to_string();
    for size in ["4096x1x4096", "500000x2x64"] {
        let family = |header: (&str, &str)| {
            let request = site
                .request(Method::GET, &format!("/api/v1/best?device={SLUG}&size={size}"))
                .header(header.0, header.1);
            serde_json::from_str::<Value>(&answer(request).1).unwrap()["family"].as_str().unwrap().to_owned()
        };
        assert!(Revisions::of_first_release().of(&family(("user-agent", "gemmcrowd/0.1.0"))).is_some(), "{size}");
        assert_eq!(family((FAMILIES_HEADER, &known)), "skinny");
    }
}

#[test]
fn an_imported_median_is_held_back_like_a_batch() {
    let site = Site::start();
    let mut file = serde_json::to_value(import(json!({ "name": gpu().name }), &[0.5])).unwrap();
    (file["tool"], file["statistic"]) = (json!("gemmcrowd"), json!("median"));
    send(&site.current_volunteer(), &serde_json::from_value(file).unwrap());
    let count = |kinds: &str| rows(&site.page(&format!("/api/v1/imports.csv?kinds={kinds}"))).len();
    assert_eq!(["", "all", "later"].map(count), [0, 1, 1]);
    assert_eq!(
        site.admin(&["sql", "-At", "-c", "SELECT count(*), (SELECT count(*) FROM all_imports) FROM imports"]),
        "0|1\n"
    );
}
