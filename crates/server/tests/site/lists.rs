//! Lists that are longer than a page, and finding a device in them.

use gemmcrowd_core::{DeviceRecord, Precision, Problem};
use serde_json::json;

use crate::{
    fixtures::{SLUG, final_of, gpu, named, square, usual_final},
    harness::{Site, Volunteer, links_of, rows_of},
    observations::observe_all,
    other_origins::{beaten_by, clblast, import, send},
};

const LONG: u32 = 60;

/// The address in the first link whose tag holds `mark`.
fn link(html: &str, mark: &str) -> Option<String> {
    let tag = html.split("<a ").skip(1).find(|tag| tag.split("</a>").next().unwrap().contains(mark))?;
    links_of(tag).into_iter().next()
}

/// Follows Next through the list that begins at `start`. Returns its rows, and the lines of the CSV that it offers.
fn walk(site: &Site, path: &str, start: &str) -> (Vec<String>, Option<usize>) {
    let (mut rows, mut address) = (Vec::new(), path.to_owned());
    loop {
        let page = site.page(&address);
        let list = &page[page.find(start).unwrap_or_else(|| panic!("{address} lacks {start}"))..];
        let (table, rest) = list.split_once("</tbody>").unwrap();
        let pages = rest.split("<p class=\"pages\">").nth(1).unwrap().split("</p>").next().unwrap();
        assert_eq!(link(pages, "Previous").is_some(), !rows.is_empty(), "{address}");
        rows.extend(rows_of(table));
        let Some(next) = link(pages, "Next") else {
            assert!(pages.contains(&format!("–{0} of {0}<", rows.len())), "{address}: {pages}");
            return (rows, link(pages, "CSV").map(|csv| site.page(&csv).lines().count() - 1));
        };
        address = format!("{}{}", path.split('?').next().unwrap(), next.split('#').next().unwrap());
    }
}

#[test]
fn every_list_can_be_read_to_its_end_and_its_csv_is_that_list() {
    let site = Site::start();
    let busy = site.volunteer();
    let mut file = import(json!({ "name": gpu().name }), &[0.5]);
    for number in 1..=LONG {
        let other = site.volunteer();
        other.upload(&named(&format!("Card {number}")), &usual_final(&[(1, 2.0)]));
        other.upload(&DeviceRecord { driver: format!("2.{number}"), ..gpu() }, &usual_final(&[(1, 2.0), (2, 0.0)]));
        busy.upload(&gpu(), &beaten_by(clblast(0), square(number)));
        file["results"][0]["problem"] = json!(square(number));
        send(&busy, &file);
    }
    let (device, contributor) = (format!("/devices/{SLUG}"), format!("/contributors/{}", busy.id));
    let long = LONG as usize;
    for (path, start, count) in [
        ("/?sort=name&reverse=true", "<table", long + 1),
        ("/devices", "<table", long + 1),
        ("/problems", "<table", long + 1),
        ("/contributors", "<table", long + 1),
        ("/results?purpose=control", "<table", 3 * long),
        (&format!("/compare?a={SLUG}&b=nvidia-card-1"), "<table", long + 1),
        (&format!("/compare?a={SLUG}&b={SLUG}&driver_a=1.0&driver_b=2.1"), "<table", long + 1),
        (&device, "<table", long + 1),
        (&device, "id=\"clblast\"", long),
        (&device, "id=\"imports\"", long),
        (&device, "id=\"drivers\"", long + 1),
        (&device, "id=\"failures\"", long),
        (&format!("{device}/entries/{}", Problem::COMMON.key()), "id=\"finals\"", long),
        (&contributor, "id=\"records\"", long),
        (&contributor, "id=\"finals\"", long),
        (&contributor, "id=\"imports\"", long),
    ] {
        let (rows, in_csv) = walk(&site, path, start);
        assert_eq!((rows.len(), in_csv.unwrap_or(count)), (count, count), "{path} {start}");
    }
    assert_eq!(site.admin(&["leaderboard"]).lines().count(), 1 + 2 * long + 1);
    assert_eq!(site.get("/devices?page=3").0, 404);

    let page = site.page("/?sort=name&reverse=true");
    let csv = site.page(&link(&page, "CSV").unwrap());
    assert!(
        rows_of(&page)[1].starts_with("NVIDIA Card 9 ") && csv.lines().nth(2).unwrap().starts_with("NVIDIA Card 9,")
    );
    let unknown = format!("compare?a={SLUG}&b={SLUG}&driver_a=9.9");
    assert!(site.page(&format!("/{unknown}")).contains("no final under the driver 9.9"));
    assert_eq!(site.get(&format!("/api/v1/{unknown}")).0, 404);
}

#[test]
fn a_device_is_found_by_the_names_that_people_type() {
    let site = Site::start();
    let xeon = DeviceRecord { vendor: "Intel".into(), ..named("Intel(R) Xeon(R) Gold 6148 CPU @ 2.40GHz") };
    for device in [named("NVIDIA GeForce RTX 4090"), named("NVIDIA H100 80GB HBM3"), xeon] {
        site.volunteer().upload(&device, &usual_final(&[(1, 2.0)]));
    }
    site.volunteer().upload(&named("NVIDIA Smallcard"), &final_of(square(64), 1.0, &[]));
    send(&site.volunteer(), &import(json!({ "name": "Mali-G710" }), &[0.5]));
    let search = |path: &str, typed: &str| {
        site.page(&format!("{path}?{}", serde_urlencoded::to_string([("q", typed)]).unwrap()))
    };
    for (typed, found) in [
        ("RTX4090", "RTX 4090"),
        ("nvidia rtx 4090", "RTX 4090"),
        ("H100 HBM3", "H100"),
        ("Intel(R) Xeon(R) Gold 6148 CPU @ 2.40GHz", "Xeon"),
    ] {
        let rows = rows_of(&search("/", typed));
        assert!(rows.len() == 1 && rows[0].contains(found), "{typed}: {rows:?}");
    }
    assert!(rows_of(&search("/devices", "mali g710"))[0].contains("Mali-G710"));
    assert!(search("/", "smallcard").contains("SGEMM 64³ nn</a>") && search("/", "g710").contains("has no final yet"));
}

#[test]
fn uploads_and_bans_between_two_pages_of_results_repeat_and_skip_nothing() {
    let site = Site::start();
    let (steady, other) = (site.volunteer(), site.volunteer());
    let thirty = |volunteer: &Volunteer| {
        let results = usual_final(&Vec::from_iter((1..30).map(|number| (number, 2.0))));
        volunteer.upload(&gpu(), &results);
    };
    [&steady, &steady, &steady, &steady, &other].into_iter().for_each(thirty);
    let ids = |page: &str| Vec::from_iter(links_of(page).into_iter().filter(|link| link.starts_with("/results/")));
    let follow = |page: &str, mark| site.page(&format!("/results{}", link(page, mark).unwrap()));
    let first = site.page("/results");
    let second = follow(&first, "Next");
    assert!(ids(&second).len() == 50 && ids(&second).iter().all(|id| !ids(&first).contains(id)));
    thirty(&other);
    assert_eq!(ids(&follow(&first, "Next")), ids(&second));
    site.admin(&["volunteer", "ban", &other.id]);
    assert_eq!(ids(&follow(&first, "Next")), ids(&second));
    assert_eq!(ids(&follow(&follow(&second, "Next"), "Previous")), ids(&second));
}

#[test]
fn a_filter_is_heeded_kept_or_dropped_as_a_reader_expects() {
    let site = Site::start();
    let (volunteer, double) = (
        site.volunteer_with(json!({ "name": "Ada Lovelace" })),
        Problem { precision: Precision::D, ..Problem::COMMON },
    );
    volunteer.upload(
        &gpu(),
        &Vec::from_iter((1..=LONG).map(square).chain([Problem::COMMON, double]).flat_map(|it| final_of(it, 1.0, &[]))),
    );
    site.volunteer().upload(&DeviceRecord { driver: "2.0".into(), ..named("NVIDIA Testcard 2") }, &usual_final(&[]));
    let importer = site.volunteer();
    send(&importer, &import(json!({ "name": "Mali-G710" }), &[0.5]));
    observe_all(&site);

    let rows = rows_of(&site.page("/results?problem=s-1024x1024x1024-nn&precision=d"));
    assert!(rows.len() == 1 && rows[0].contains("DGEMM 1024³"), "{rows:?}");
    assert!(site.page("/results?q=g710").contains("mali-g710#imports"));

    for view in ["", "?page=2", "?sort=speed&reverse=true"] {
        let page = site.page(&format!("/devices/{SLUG}{view}"));
        assert!(
            page.contains("The search for SGEMM 1024³ nn") && page.matches("<option value=\"s-").count() == 61,
            "{view}"
        );
        assert_eq!(site.json(&link(&page, "JSON").unwrap())["entries"].as_array().unwrap().len(), 62);
    }

    for page in ["research", "roofline", "transfers", "energy"] {
        let page = site.page(&format!("/{page}?device=nvidia-testcard-2"));
        assert_eq!(
            links_of(&page).iter().filter(|link| link.ends_with("?device=nvidia-testcard-2")).count(),
            4,
            "{page}"
        );
        assert!(!page.contains("here yet"), "{page}");
    }
    assert!(site.page("/libraries?problem=s-64-nn").contains("no timing of a library for this problem"));

    let changed = site.page(&format!("/compare?a=nvidia-testcard-2&driver_a=1.0&drivers_of_a={SLUG}&b={SLUG}"));
    assert!(rows_of(&changed)[0].contains("1.00×") && !changed.contains("class=\"notice\""));

    for (typed, id) in
        [("", &importer.id), ("love+ADA", &volunteer.id), (&format!("Anonymous+{}", &importer.id[..8]), &importer.id)]
    {
        let page = site.page(&format!("/contributors?q={typed}"));
        assert!(page.contains(id) && rows_of(&page).len() == if typed.is_empty() { 3 } else { 1 }, "{typed}");
    }
}
