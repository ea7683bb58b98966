//! Fills a site from real runs, and works out what its pages should say from the raw samples, with none of its code.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::harness::{Site, client, rows_of, stdout};

mod changing;

const SIZES: [u64; 2] = [48, 80];

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

fn time_ms(result: &Value) -> f64 {
    median(serde_json::from_value(result["outcome"]["samples_ms"].clone()).unwrap())
}

/// The scripted clock makes every rate small.
fn rate(size: u64, time_ms: f64) -> String {
    let gflops = 2e-6 * size.pow(3) as f64 / time_ms;
    format!("{gflops:.*}", if gflops < 0.1 { 4 } else { 2 })
}

struct Expected {
    config: Value,
    rate: String,
    gain: f64,
    voters: usize,
}

/// Where everyone timed the same Configs once, the entry is the one whose lower gain is highest.
fn expected(finals: &[&Value], size: u64) -> Expected {
    let mut by_config = BTreeMap::<_, Vec<_>>::new();
    for result in finals.iter().filter(|result| result["problem"]["m"] == size) {
        let control =
            finals.iter().find(|it| it["final_id"] == result["final_id"] && it["purpose"] == "control").unwrap();
        by_config
            .entry(result["config"].to_string())
            .or_default()
            .push((time_ms(result), time_ms(control) / time_ms(result)));
    }
    let of = |(config, votes): (String, Vec<(f64, f64)>)| Expected {
        config: config.parse().unwrap(),
        rate: rate(size, median(votes.iter().map(|vote| vote.0).collect())),
        gain: votes.iter().map(|vote| vote.1).fold(f64::INFINITY, f64::min),
        voters: votes.len(),
    };
    by_config.into_iter().map(of).max_by(|one, other| one.gain.total_cmp(&other.gain)).unwrap()
}

#[test]
fn every_figure_follows_from_the_raw_results() {
    let site = Site::start();
    let campaign = json!({
        "name": "few", "families": "simple", "strategy": "exhaustive", "abandon_slow": false, "problems": [{ "size": SIZES }],
        "parameters": { "simple": { "group_m": 1, "group_n": 1, "item_m": 1, "item_n": 1, "vector": 1, "unroll": [1, 2, 4] } },
    });
    let campaign = site.write("few.json", &campaign.to_string());
    for home in ["one", "two"] {
        stdout(&client(&site, home, &["tune", &campaign, "--evals", "9", "--offline"]));
        stdout(&client(&site, home, &["upload", "--yes", "--name", home, "--server", &site.address]));
    }
    let raw = site.json("/api/v1/results?limit=1000")["results"].take();
    let finals: Vec<_> = raw.as_array().unwrap().iter().filter(|result| result["final_id"].is_string()).collect();
    let slug = raw[0]["device"]["slug"].as_str().unwrap();
    let driver = serde_urlencoded::to_string([("driver_a", raw[0]["driver"].as_str())]).unwrap();

    for size in SIZES {
        let Expected { config, rate, gain, voters } = expected(&finals, size);
        let row_on = |path: &str| rows_of(&site.page(path)).into_iter().find(|row| row.contains(&format!(" {rate} ")));
        for path in [format!("/?size={size}"), format!("/devices/{slug}")] {
            let row = row_on(&path).unwrap_or_else(|| panic!("{path} lacks {rate}"));
            let mut settings = config.as_object().unwrap().iter().map(|(name, value)| format!("{name}={value} "));
            assert!(settings.all(|setting| row.contains(&setting)), "{config}: {row}");
            assert!(row.contains(&format!(" {gain:.2}× ")) && row.contains(&format!("reproduced {voters} ")), "{row}");
        }
        let row = row_on(&format!("/compare?a={slug}&b={slug}&{driver}")).unwrap();
        assert!(
            row.contains(&format!("{size}³ nn 1.00× {rate} ")) && row.matches(&format!(" {rate} ")).count() == 2,
            "{row}"
        );
    }
    for volunteer in finals.iter().map(|result| result["contributor"].as_str().unwrap()).collect::<BTreeSet<_>>() {
        let page = site.page(&format!("/contributors/{volunteer}"));
        let rows = rows_of(page.split("id=\"finals\"").nth(1).unwrap());
        assert!(page.contains(&format!("<dt>Finals</dt><dd>{}<", SIZES.len())) && rows.len() == SIZES.len());
        for size in SIZES {
            let own = finals.iter().filter(|it| it["contributor"] == volunteer && it["problem"]["m"] == size);
            let fastest = rate(size, own.map(|result| time_ms(result)).fold(f64::INFINITY, f64::min));
            assert!(rows.iter().any(|row| row.contains(&format!("{size}³ nn {fastest} "))), "{fastest}: {rows:#?}");
        }
    }
}
