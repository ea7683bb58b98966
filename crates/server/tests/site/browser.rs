//! The site in a real browser, and the API against its own description. `scripts/test` installs the tools.

use std::{env, path::Path, process::Command};

use gemmcrowd_core::{DeviceRecord, Problem};

use crate::{
    fixtures::{SLUG, final_of, gpu, named, usual_final},
    harness::{Site, text},
    observations::observe_all,
    other_origins::{beaten_by, clblast, import, own, send},
};

fn run_tool(site: &Site, name: &str, arguments: &[&str]) {
    let tools = env::var_os("GEMMCROWD_TEST_TOOLS").expect("scripts/test sets GEMMCROWD_TEST_TOOLS");
    let output = Command::new(Path::new(&tools).join("bin").join(name))
        .args(arguments)
        .current_dir(site.folder.path())
        .output()
        .unwrap();
    assert!(output.status.success(), "{}{}", text(&output.stdout), text(&output.stderr));
}

fn filled_site() -> Site {
    let site = Site::start();
    for volunteer in [site.volunteer(), site.volunteer()] {
        for size in [256, 512, 1024] {
            volunteer.upload(
                &gpu(),
                &final_of(Problem::COMMON.with_size([size; 3]), 1.0, &[(1, 2.0), (2, 1.5), (3, 0.0), (5, 1.9)]),
            );
        }
    }
    site.volunteer().upload(&DeviceRecord { driver: "0.9".into(), ..gpu() }, &usual_final(&[(2, 1.6)]));
    site.volunteer().upload(&named("NVIDIA Testcard 2"), &final_of(Problem::COMMON, 4.0, &[(1, 2.0)]));
    for other in [clblast(0), own()] {
        site.volunteer().upload(&gpu(), &beaten_by(other, Problem::COMMON.with_size([64, 128, 256])));
    }
    observe_all(&site);
    send(&site.volunteer(), &import(serde_json::json!({ "name": gpu().name }), &[0.5]));
    site
}

#[test]
fn a_researchers_questions_are_answered_without_scripts_errors_or_barriers() {
    let site = filled_site();
    let machine = format!("/machines/{}", site.sql("SELECT machine FROM measurements LIMIT 1").trim());
    run_tool(
        &site,
        "python",
        &[concat!(env!("CARGO_MANIFEST_DIR"), "/tests/browser/walk.py"), &site.address, &machine],
    );
}

#[test]
fn the_api_keeps_to_its_description() {
    let site = filled_site();
    // Real values, or every answer would be "not found".
    let result = site.entries()[0]["result_id"].clone();
    site.write(
        "schemathesis.toml",
        &format!("[parameters]\nid = {result}\ndevice = \"{SLUG}\"\na = \"{SLUG}\"\nb = \"{SLUG}\"\n"),
    );
    let (schema, token) =
        (format!("{}/api/openapi.json", site.address), format!("Authorization: Bearer {}", site.volunteer().token));
    let checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance";
    let bounds =
        ["--seed", "1", "--max-examples", "15", "--phases", "coverage,fuzzing", "--suppress-health-check", "all"];
    // DELETE would revoke the token that the other routes are tried with.
    run_tool(
        &site,
        "schemathesis",
        &[&["run", &schema, "--header", &token, "--checks", checks, "--exclude-method", "DELETE"][..], &bounds]
            .concat(),
    );
}
