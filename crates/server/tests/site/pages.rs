use gemmcrowd_core::{DeviceKind, DeviceRecord, Problem};
use serde_json::json;

use crate::{
    fixtures::{SLUG, final_of, gpu, named, usual_final},
    harness::Site,
};

/// Everything that anyone can read about the test card, one volunteer and one result.
pub(crate) fn public_paths(volunteer: &str, result: &str) -> Vec<String> {
    let fixed = [
        "/",
        "/join",
        "/about",
        "/compare",
        "/devices",
        "/problems",
        "/results",
        "/campaigns",
        "/campaigns/default",
        "/contributors",
        "/api/v1/results.csv",
        "/api/v1/devices",
        "/api/v1/contributors",
        "/api/v1/campaigns",
        "/api/v1/coverage",
        "/api/v1/leaderboard",
        "/api/v1/hints?name=Other&vendor=NVIDIA",
    ]
    .map(str::to_owned);
    let particular = [
        format!("/devices/{SLUG}"),
        format!("/devices/{SLUG}/entries/s-1024-nn"),
        format!("/api/v1/hints?device={SLUG}"),
        format!("/api/v1/best?device={SLUG}"),
        format!("/api/v1/failures?device={SLUG}"),
        format!("/compare?a={SLUG}&b={SLUG}&driver_a=1.0"),
        format!("/contributors/{volunteer}"),
        format!("/results/{result}"),
        format!("/api/v1/results/{result}"),
    ];
    fixed.into_iter().chain(particular).collect()
}

#[test]
fn an_empty_site_says_how_to_fill_it_and_then_opens_on_a_view_with_rows() {
    let site = Site::start();
    assert!(site.page("/").contains(&format!("gemmcrowd contribute --server {}", site.address)));
    site.volunteer().upload(&gpu(), &final_of(Problem::COMMON.with_size([100, 200, 500]), 1.0, &[(1, 2.0)]));
    let page = site.page("/");
    assert!(
        ["SGEMM 100×200×500 nn", "NVIDIA Testcard 1", ">40.0<", "2.00×"].iter().all(|part| page.contains(part)),
        "{page}"
    );
}

#[test]
fn the_leaderboard_filters_sorts_and_pages_and_stays_small() {
    let site = Site::start();
    let volunteer = site.volunteer();
    for number in 1..=120 {
        let device = DeviceRecord {
            kind: if number % 2 == 0 { DeviceKind::Gpu } else { DeviceKind::Cpu },
            ..named(&format!("Card {number:03} with a rather long name"))
        };
        let ties: Vec<_> = (1..12).map(|config| (config, 2.0)).collect();
        volunteer.upload(&device, &final_of(Problem::COMMON, f64::from(200 - number), &ties));
    }
    let first_on = |query: &str| site.page(query).split("NVIDIA Card ").nth(1).map(|rest| rest[..3].to_owned());
    let firsts = [
        "/",
        "/?sort=name",
        "/?type=cpu",
        "/?page=2",
        "/?q=CARD05",
        "/?vendor=amd",
        "/?evidence=reproduced",
        "/?family=tiled",
    ]
    .map(first_on);
    assert_eq!(
        firsts.each_ref().map(Option::as_deref),
        [Some("120"), Some("001"), Some("119"), Some("080"), Some("059"), None, None, None]
    );
    assert!(site.page("/").len() < 100_000, "{}", site.page("/").len());

    let (mut names, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(after) = cursor {
        let page = site.json(&format!("/api/v1/leaderboard?limit=50&cursor={after}"));
        names.extend(
            page["entries"]
                .as_array()
                .unwrap()
                .iter()
                .map(|entry| entry["device"]["name"].as_str().unwrap()[12..15].parse::<u32>().unwrap()),
        );
        cursor = page["next_cursor"].as_str().map(str::to_owned);
    }
    assert_eq!(names, (1..=120).rev().collect::<Vec<_>>());
}

#[test]
fn a_wrong_filter_id_or_cursor_is_named() {
    let site = Site::start();
    let cases = [
        ("/?precision=q", 400, "precision=q"),
        ("/?problem=big", 400, "problem=big"),
        ("/?page=0", 400, "page=0: pages are numbered from 1"),
        ("/devices/%ff", 404, "<html"),
        ("/?q=%00", 400, "NUL"),
        ("/devices/nothing", 404, "nothing"),
        ("/results/17", 404, "17"),
        ("/api/v1/leaderboard?cursor=x", 400, "cursor=x"),
        ("/api/v1/leaderboard?size=1x2", 400, "size=1x2"),
        ("/api/v2/leaderboard", 404, "/api/v2/leaderboard"),
    ];
    for (path, expected, cause) in cases {
        let (status, body) = site.get(path);
        assert!(status == expected && body.contains(cause), "{path}: {status} {body}");
    }
}

#[test]
fn markup_in_names_stays_text() {
    const HOSTILE: &str = "=<script>\"'\u{202e}</svg>";
    let site = Site::start();
    let volunteer = site.volunteer_with(json!({ "name": HOSTILE }));
    let text = || HOSTILE.to_owned();
    let device = DeviceRecord {
        name: text(),
        vendor: text(),
        architecture: Some(text()),
        platform: text(),
        driver: text(),
        opencl_version: text(),
        ..gpu()
    };
    let results = usual_final(&[(1, 2.0)]);
    let slug = volunteer.upload(&device, &results).device.slug;
    assert_eq!(slug, "script-svg");
    for path in [
        "/".to_owned(),
        "/?q=%22%3E%3Cscript%3E".into(),
        "/results".into(),
        "/contributors".into(),
        format!("/compare?a={slug}&b={slug}"),
        "/devices".into(),
        format!("/devices/{slug}"),
        format!("/devices/{slug}/entries/s-1024-nn"),
        format!("/results/{}", results[1].id),
        format!("/contributors/{}", volunteer.id),
    ] {
        let page = site.page(&path);
        assert!(!page.contains("<script") && page.contains("&#60;script&#62;"), "{path}: {page}");
    }
    let response = site.request(reqwest::Method::GET, "/").send().unwrap();
    assert!(response.headers()["content-security-policy"].to_str().unwrap().starts_with("default-src 'none'"));
}
