use std::{
    collections::BTreeMap,
    io::{Cursor, Read},
};

use gemmcrowd_core::{DeviceRecord, Problem};
use reqwest::Method;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{
    fixtures::{SLUG, final_of, gpu, named, number, usual_final},
    harness::{Site, answer},
};

pub(crate) fn rows(csv: &str) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_reader(csv.as_bytes()).deserialize().collect::<Result<_, _>>().unwrap()
}

/// By name, without the folder.
pub(crate) fn unzip(bytes: Vec<u8>) -> BTreeMap<String, String> {
    let mut zip = zip::ZipArchive::new(Cursor::new(bytes)).unwrap();
    let read = |index| {
        let (mut file, mut text) = (zip.by_index(index).ok()?, String::new());
        file.read_to_string(&mut text).unwrap();
        Some((file.name().rsplit('/').next().unwrap().to_owned(), text))
    };
    (0..).map_while(read).collect()
}

#[test]
fn csv_and_json_hold_the_same_rows_under_the_same_filters_across_pages() {
    let site = Site::start();
    let volunteer = site.volunteer();
    let gains: Vec<_> = (1..700).map(|number| (number, if number % 100 == 0 { 0.0 } else { 1.5 })).collect();
    volunteer.upload(&gpu(), &usual_final(&gains));
    volunteer.upload(&named("Other"), &usual_final(&[]));

    for (filter, count) in
        [("", 701), ("status=wrong_result", 6), ("q=other", 1), ("purpose=control", 2), ("precision=d", 0)]
    {
        let csv = rows(&site.page(&format!("/api/v1/results.csv?{filter}")));
        let json = site.json(&format!("/api/v1/results?limit=1000&{filter}"));
        let ids: Vec<_> =
            json["results"].as_array().unwrap().iter().map(|result| result["id"].as_str().unwrap()).collect();
        assert_eq!((ids.len(), csv.iter().map(|row| row["id"].as_str()).collect()), (count, ids), "{filter}");
    }
    // A column that points at nothing would be empty in every row.
    for table in ["results", "leaderboard", "devices", "failures", "campaigns", "coverage", "compare", "contributors"] {
        let filter = match table {
            "compare" => format!("a={SLUG}&b={SLUG}"),
            "campaigns" | "coverage" | "contributors" => String::new(),
            _ => format!("device={SLUG}"),
        };
        let rows = rows(&site.page(&format!("/api/v1/{table}.csv?{filter}")));
        let empty: Vec<_> = rows[0].keys().filter(|column| rows.iter().all(|row| row[*column].is_empty())).collect();
        assert!(
            empty.iter().all(|column| ["estimate_ms", "name", "batch"].contains(&column.as_str())),
            "{table}: {empty:?}"
        );
    }
}

#[test]
fn the_api_names_a_parameter_that_it_would_not_heed_and_pages_pass_it_none() {
    let site = Site::start();
    let volunteer = site.volunteer();
    volunteer.upload(&gpu(), &usual_final(&[(1, 2.0)]));
    for (route, cause) in [
        ("leaderboard?precison=d", "precison is no parameter"),
        ("devices?size=64", "which takes device, vendor"),
        ("results.csv?limit=1", "limit is no parameter"),
        ("best?name=x&evidense=trusted", "evidense is no parameter"),
        ("hints?name=x&size=64&size=128", "size has two values"),
    ] {
        let (status, body) = site.get(&format!("/api/v1/{route}"));
        assert!(status == 400 && body.contains(cause), "{route}: {body}");
    }
    // It would revoke the token and leave the results for good.
    assert_eq!(answer(volunteer.request(Method::DELETE, "volunteers/me?result=true")).0, 400);
    assert_eq!(volunteer.ask(&gpu(), None).0, 200);

    for page in ["/?sort=name&q=test".to_owned(), "/results?q=test".into(), format!("/compare?a={SLUG}&b={SLUG}")] {
        let html = site.page(&format!("{page}&utm_source=mail"));
        let link = html.split("This table as <a href=\"").nth(1).unwrap().split('"').next().unwrap();
        assert!(link.contains("=test") || link.contains(SLUG), "{link}");
        assert!(!rows(&site.page(&link.replace("&#38;", "&"))).is_empty());
    }
}

#[test]
fn a_spreadsheet_runs_no_name_and_a_download_holds_none_that_could_run() {
    const HOSTILE: &str = "=cmd|'/c calc'!A1,\"*/";
    let site = Site::start();
    let results = usual_final(&[(1, 2.0)]);
    let device = DeviceRecord { vendor: "Acme".into(), driver: "@1".into(), ..named(HOSTILE) };
    site.volunteer_with(json!({ "name": HOSTILE })).upload(&device, &results);
    let row = &rows(&site.page("/api/v1/results.csv"))[0];
    assert_eq!((&row["device"], row["driver"].as_str()), (&format!("'{HOSTILE}"), "'@1"));
    assert_eq!(rows(&site.page("/api/v1/contributors.csv"))[0]["name"], format!("'{HOSTILE}"));

    let response = site.request(Method::GET, &format!("/api/v1/results/{}/kernel.zip", results[1].id)).send().unwrap();
    assert_eq!(response.headers()["content-disposition"], "attachment; filename=\"simple-s-1024x1024x1024-nn.zip\"");
    let files = unzip(response.bytes().unwrap().into());
    let plan: Value = serde_json::from_str(&files["plan.json"]).unwrap();
    assert_eq!((number(&plan), plan["pedigree"]["gflops"].as_f64()), (1, Some(Problem::COMMON.gflops(0.5))));
    assert!(["kernel.cl", "gemm.h", "example.py"].iter().all(|name| !files[*name].contains("\"*/")));
}

#[test]
fn best_says_whether_it_is_exact_similar_or_the_default() {
    let site = Site::start();
    site.volunteer().upload(&gpu(), &usual_final(&[(1, 2.0)]));
    let best = |query: &str| site.json(&format!("/api/v1/best?{query}"));
    let cases = [
        ("device=nvidia-testcard-1", "exact"),
        ("name=testcard+1&vendor=NVIDIA+Corporation", "exact"),
        ("device=nvidia-testcard-1&size=1000", "similar"),
        ("name=Testcard+9&vendor=NVIDIA", "similar"),
        ("device=nvidia-testcard-1&evidence=reproduced", "default"),
        ("device=nvidia-testcard-1&precision=z", "default"),
        ("name=Radeon+1&vendor=AMD", "default"),
    ];
    for (query, fit) in cases {
        let best = best(query);
        assert_eq!(best["match"], fit, "{query}");
        assert!(
            if fit == "default" { best["source"].is_null() && best["family"] != "simple" } else { number(&best) == 1 },
            "{query}: {best}"
        );
    }
}

#[test]
fn the_family_filter_shows_that_familys_best_where_another_leads() {
    let site = Site::start();
    let mut results = usual_final(&[(1, 2.0), (2, 4.0)]);
    results[2].config = gemmcrowd_kernels::defaults(&gpu(), &Problem::COMMON).remove(0);
    site.volunteer().upload(&gpu(), &results);
    assert_eq!(site.entry()["family"], "tiled");
    assert_eq!(site.json("/api/v1/leaderboard?family=simple")["entries"][0]["gain"], 2.0);
}

#[test]
fn a_snapshot_checks_out_explains_its_columns_and_names_nobody() {
    let site = Site::start();
    site.volunteer_with(json!({"name": "Named", "email": "secret@example.org"}))
        .upload(&gpu(), &final_of(Problem::COMMON, 4.0, &[(1, 2.0)]));
    let path = site.folder.path().join("snapshot.zip");
    site.admin(&["snapshot", "--out", path.to_str().unwrap()]);
    assert!(!site.try_admin(&["snapshot", "--out", path.to_str().unwrap()]).status.success());

    let mut files = unzip(std::fs::read(path).unwrap());
    let mut listed: Vec<_> = files.remove("SHA256SUMS").unwrap().lines().map(str::to_owned).collect();
    listed.sort_by_key(|line| line[66..].to_owned());
    assert_eq!(
        listed,
        files.iter().map(|(name, text)| format!("{}  {name}", hex::encode(Sha256::digest(text)))).collect::<Vec<_>>()
    );
    assert!(files.values().all(|text| !text.contains("Named") && !text.contains("secret@")));
    assert!(files["CITATION.cff"].contains("license: CC0-1.0"));
    assert_eq!(serde_json::from_str::<Value>(&files["versions.json"]).unwrap()["format"], 2);

    let results = rows(&files["results.csv"]);
    assert!(results.iter().any(|row| row["samples_ms"] == "[1.996,2.0,2.0,2.0,2.004]"), "{results:?}");
    assert_eq!(rows(&files["columns.csv"]).iter().filter(|row| row["file"] == "results.csv").count(), results[0].len());
}
