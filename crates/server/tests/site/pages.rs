use gemmcrowd_core::{
    DeviceKind, DeviceRecord, Outcome, Problem, Purpose,
    observation::{Finding, Peak, Survey},
};
use serde_json::json;

use crate::{
    fixtures::{SLUG, config, final_of, gpu, named, observation, usual_final},
    harness::{Site, Volunteer, rows_of},
};

/// Everything that anyone can read about the test card, one volunteer and one result.
pub(crate) fn public_paths(volunteer: &str, result: &str) -> Vec<String> {
    let fixed = [
        "/",
        "/join",
        "/about",
        "/use",
        "/observations",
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
        format!("/machines/{}", volunteer.machine),
    ] {
        let page = site.page(&path);
        assert!(!page.contains("<script") && page.contains("&#60;script&#62;"), "{path}: {page}");
    }
    let response = site.request(reqwest::Method::GET, "/").send().unwrap();
    assert!(response.headers()["content-security-policy"].to_str().unwrap().starts_with("default-src 'none'"));
}

#[test]
fn an_empty_site_invites_nobody_whom_it_would_turn_away() {
    let site = Site::start();
    let closed = Site::start_in(site.folder.clone(), &["--close-registration"]);
    assert!(closed.page("/").contains("no new volunteers") && !closed.page("/").contains("Be the first"));
    site.admin(&["campaign", "pause", "default"]);
    assert!(["/", "/join"].iter().all(|path| site.page(path).contains("Every campaign is paused")));
    assert!(["/", "/contributors", "/problems"].iter().all(|path| !site.page(path).contains("Be the first")));
}

#[test]
fn the_home_page_says_where_help_is_needed_until_it_has_come() {
    let site = Site::start();
    let needs = || site.page("/").split("id=\"needs\"").nth(1).unwrap().to_owned();
    let help = |volunteer: Volunteer| {
        volunteer.upload(&gpu(), &usual_final(&[(1, 2.0)]));
        let survey = Survey { is_cold: true, kernel: config(1), shapes: vec![[64, 64, 64, 1]], times_ms: vec![1.0] };
        volunteer.observe(&gpu(), &[observation(Problem::COMMON, Finding::Survey(survey))]);
    };
    help(site.volunteer());
    assert!(
        ["Any GPU by AMD, Intel", "ROCm", "1 on one volunteer", "one volunteer's survey"]
            .iter()
            .all(|it| needs().contains(it)),
        "{}",
        needs()
    );
    help(site.volunteer());
    assert!(!needs().contains("Testcard"), "{}", needs());
}

#[test]
fn what_speaks_against_an_entry_stands_on_its_row_and_beside_its_download() {
    let site = Site::start();
    let (finder, bolder) = (site.volunteer(), site.volunteer());
    finder.upload(&gpu(), &usual_final(&[(1, 2.0)]));
    bolder.upload(&gpu(), &usual_final(&[(1, 4.0)]));
    let mut searched = usual_final(&[(1, 0.0)]).split_off(1);
    (searched[0].final_id, searched[0].purpose) = (None, Purpose::Search);
    site.volunteer().upload(&gpu(), &searched);
    let row = &rows_of(&site.page("/"))[0];
    assert!(row.contains("wrong for 1 outside a final") && row.contains("disputed by 1"), "{row}");
    for path in [
        format!("/devices/{SLUG}/entries/s-1024-nn"),
        format!("/results/{}", site.entry()["result_id"].as_str().unwrap()),
    ] {
        let page = site.page(&path);
        let before = page.split("Download the kernel").next().unwrap();
        assert!(
            before.contains("wrong result for 1 volunteer") && before.contains("disputed by 1 volunteer"),
            "{path}"
        );
        assert!(page.contains(&searched[0].id.to_string()));
    }

    // Under its new driver, the finder has no vote for the kernel.
    finder.upload(&DeviceRecord { driver: "2.0".into(), ..gpu() }, &usual_final(&[]));
    assert_eq!((&site.entry()["found_by"], &site.entry()["measured_by"]), (&json!(finder.id), &json!(bolder.id)));
}

#[test]
fn a_tie_with_the_default_is_no_gain_and_no_record_and_a_faster_stack_is_not_hidden() {
    let site = Site::start();
    let (volunteer, mut results) = (site.volunteer(), usual_final(&[(1, 1.13)]));
    let Outcome::Timed(default) = &mut results[0].outcome else { unreachable!() };
    default.samples_ms = vec![0.8, 0.8, 1.0, 1.2, 1.2];
    volunteer.upload(&gpu(), &results);
    let row = &rows_of(&site.page("/"))[0];
    assert!(row.contains(" a tie ") && !row.contains("1.13"), "{row}");
    assert!(site.page(&format!("/contributors/{}", volunteer.id)).contains("<dt>Records</dt><dd>0<"));

    let under_rusticl = DeviceRecord { platform: "rusticl".into(), ..gpu() };
    for _ in 0..2 {
        site.volunteer().upload(&under_rusticl, &final_of(Problem::COMMON, 4.0, &[(1, 2.0)]));
    }
    for path in ["/".to_owned(), format!("/compare?a={SLUG}&b={SLUG}")] {
        let row = &rows_of(&site.page(&path))[0];
        assert!(row.contains("1,074 ") && row.contains("2,427 under NVIDIA"), "{row}");
    }
}

#[test]
fn models_of_one_name_are_told_apart_and_a_merge_is_named() {
    let site = Site::start();
    let slugs = [gpu(), DeviceRecord { architecture: Some("SM9.0".into()), ..gpu() }].map(|device| {
        let volunteer = site.current_volunteer();
        volunteer.observe(&device, &[observation(Problem::COMMON, Finding::Peak(Peak { gflops: 1e4, gbs: 100.0 }))]);
        volunteer.upload(&device, &usual_final(&[(1, 2.0)])).device.slug
    });
    let comparison = format!("/compare?a={}&b={}", slugs[0], slugs[1]);
    assert!(
        site.page(&comparison).contains("B: NVIDIA Testcard 1 (GPU · SM9.0")
            && site.page("/roofline").contains("1 (GPU · SM9.0")
    );
    site.admin(&["device", "merge", &slugs[1], &slugs[0]]);
    assert!(site.page(&comparison).contains("have been merged"));
}
