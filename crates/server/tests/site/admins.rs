//! SQL, and backups.

use std::{env, fs, process::Command, sync::Arc};

use gemmcrowd_core::{DeviceRecord, Precision, Problem};
use serde_json::{Value, json};

use crate::{
    fixtures::{final_of, gpu, named, usual_final},
    harness::{Site, open_folder, stdout, text},
    other_origins::{import, send},
};

const EMAIL: &str = "someone@example.org";

/// Returns a token too.
fn filled_site() -> (Site, String) {
    let site = Site::start();
    let volunteer = site.volunteer_with(json!({ "name": "Zoë", "email": EMAIL }));
    volunteer.upload(&gpu(), &usual_final(&[(1, 2.0), (2, 0.0)]));
    volunteer
        .upload(&named("Other"), &final_of(Problem { precision: Precision::Z, ..Problem::COMMON }, 4.0, &[(1, 2.0)]));
    send(&volunteer, &import(json!({ "name": gpu().name }), &[0.5]));
    site.volunteer().upload(&gpu(), &usual_final(&[(1, 2.0)]));
    site.volunteer().upload(&gpu(), &final_of(Problem::COMMON, 0.1, &[]));
    let token = volunteer.token;
    (site, token)
}

fn rows(site: &Site, query: &str) -> Value {
    let wrapped = format!("SELECT coalesce(json_agg(q), '[]') FROM ({}) q", query.trim().trim_end_matches(';'));
    serde_json::from_str(&site.admin(&["sql", "--read-only", "-At", "-c", &wrapped])).unwrap()
}

#[test]
fn the_views_agree_with_the_site_and_every_query_in_the_manual_finds_something() {
    let (site, _) = filled_site();
    let entries: Vec<_> = site
        .entries()
        .iter()
        .map(|entry| json!([entry["result_id"], entry["gflops"]["median"], entry["config"]]))
        .collect();
    let viewed = rows(
        &site,
        "SELECT json_build_array(result_id, gflops, config) AS row FROM leaderboard ORDER BY gflops DESC, result_id DESC",
    );
    assert_eq!(viewed.as_array().unwrap().iter().map(|found| found["row"].clone()).collect::<Vec<_>>(), entries);
    let complex = rows(
        &site,
        "SELECT round(gflops) AS gflops, samples_ms[2] AS ms FROM measurements WHERE precision = 'z' AND purpose = 'final'",
    );
    assert_eq!(complex, json!([{ "gflops": 4295, "ms": 2 }]));

    let queries: Vec<_> = include_str!("../../../../docs/admin/sql.md")
        .split("```sql")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap())
        .collect();
    assert!(queries.len() > 5);
    queries.iter().for_each(|query| assert_ne!(rows(&site, query), json!([]), "{query}"));
    let uncommented = "SELECT relname, attname FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
                       WHERE relnamespace = 'public'::regnamespace AND relkind = 'v' AND col_description(c.oid, attnum) IS NULL";
    assert_eq!(rows(&site, uncommented), json!([]));
}

#[test]
fn the_manuals_pandas_example_compares_two_drivers() {
    let site = Site::start();
    let volunteer = site.volunteer();
    for (driver, gain) in [("1.0", 2.0), ("2.0", 2.5)] {
        volunteer.upload(&DeviceRecord { driver: driver.into(), ..gpu() }, &usual_final(&[(1, gain)]));
    }
    let section = include_str!("../../../../docs/admin/sql.md").split("## With pandas").nth(1).unwrap();
    let block = |language| section.split(language).nth(1).unwrap().split("```").next().unwrap();
    let server = format!("{} --data-dir .", env!("CARGO_BIN_EXE_gemmcrowd-server"));
    let run = |program: &str, script: &str| {
        stdout(&Command::new(program).args(["-c", script]).current_dir(site.folder.path()).output().unwrap())
    };
    run("sh", &block("```sh").replace("gemmcrowd-server", &server));
    let python = env::var("GEMMCROWD_TEST_PYTHON").expect("scripts/test sets GEMMCROWD_TEST_PYTHON");
    let printed = run(&python, block("```python"));
    let last_line = Vec::from_iter(printed.lines().last().unwrap().split_whitespace());
    assert!(last_line.ends_with(&["0.8", "1.0"]), "{printed}");
}

#[test]
fn a_reader_sees_no_email_or_token_and_changes_nothing() {
    let (site, _) = filled_site();
    assert!(site.admin(&["sql", "SELECT email FROM internal.volunteers"]).contains(EMAIL));
    site.admin(&["sql", "CREATE ROLE analyst LOGIN IN ROLE gemmcrowd_reader"]);
    let as_analyst = |statement: &str| site.try_admin(&["sql", "--username=analyst", "-c", statement]);
    for view in ["leaderboard", "measurements", "failures", "devices", "contributors", "imports", "drivers"] {
        let seen = stdout(&as_analyst(&format!("SELECT * FROM {view}")));
        assert!(!seen.contains("(0 rows)") && !seen.contains(EMAIL) && !seen.contains("\\x"), "{seen}");
    }
    for statement in [
        "SELECT email FROM internal.volunteers",
        "SET ROLE gemmcrowd",
        "DELETE FROM _sqlx_migrations",
        "DROP VIEW devices",
    ] {
        let refusal = text(&as_analyst(statement).stderr);
        assert!(refusal.contains("permission denied") || refusal.contains("must be owner"), "{statement}: {refusal}");
    }
}

#[test]
fn a_backup_comes_back_whole_on_another_site_and_replaces_nothing() {
    let (site, token) = filled_site();
    let file = site.folder.path().join("site.dump").to_str().unwrap().to_owned();
    site.admin(&["backup", &file]);
    let refusal = |site: &Site, arguments: &[&str]| text(&site.try_admin(arguments).stderr);
    assert!(
        refusal(&site, &["backup", &file]).contains("exists") && refusal(&site, &["restore", &file]).contains("in use")
    );

    let copy = Site::start_in(Arc::new(open_folder()), &[]);
    let (whole, torn) = (fs::read(&file).unwrap(), copy.write("torn.dump", "no backup"));
    assert!(refusal(&copy, &["restore", &torn]).contains("not a file from"));
    fs::write(&torn, &whole[..whole.len() - 200]).unwrap();
    assert!(refusal(&copy, &["restore", &torn]).contains("as it was") && copy.entries().is_empty());

    copy.admin(&["restore", &file]);
    for table in ["leaderboard", "results", "imports", "devices", "contributors", "campaigns"] {
        assert_eq!(copy.page(&format!("/api/v1/{table}.csv")), site.page(&format!("/api/v1/{table}.csv")), "{table}");
    }
    assert_eq!(
        rows(&copy, "SELECT * FROM contributors ORDER BY id"),
        rows(&site, "SELECT * FROM contributors ORDER BY id")
    );
    let mut returning = copy.volunteer();
    returning.token = token;
    assert_eq!(returning.upload(&named("Third"), &usual_final(&[(7, 2.0)])).results[1].status.as_str(), "stored");
}
