use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use gemmcrowd_testbed::wait_until;

use crate::{
    fixtures::{gpu, usual_final},
    harness::{Site, open_folder, server, stdout, text},
};

#[test]
fn results_outlive_a_killed_server_and_the_last_one_out_stops_postgres() {
    let mut site = Site::start();
    site.volunteer().upload(&gpu(), &usual_final(&[(1, 2.0)]));
    let (entry, folder) = (site.entry(), site.folder.clone());
    site.kill();
    drop(site);

    let is_running = || folder.path().join("postgres/postmaster.pid").exists();
    for _ in 0..2 {
        let site = Site::start_in(folder.clone(), &[]);
        site.admin(&["campaign", "list"]);
        assert!(is_running() && site.entry() == entry);
        drop(site);
        assert!(!is_running());
    }
}

#[test]
fn a_data_folder_may_have_a_long_name_with_spaces() {
    let folder = open_folder();
    assert!(
        stdout(
            &server(&folder.path().join("it's a long, long name ".repeat(6)))
                .args(["campaign", "list"])
                .output()
                .unwrap()
        )
        .contains("default")
    );
}

#[test]
fn a_mistyped_data_folder_is_never_taken_for_the_site_in_silence() {
    let folder = open_folder();
    let mistyped = folder.path().join("dta");
    let run = |arguments: &[&str]| server(&mistyped).args(arguments).current_dir(folder.path()).output().unwrap();
    for command in ["backup", "snapshot"] {
        assert!(text(&run(&[command]).stderr).starts_with("error: no site has run in") && !mistyped.exists());
    }
    assert_eq!([(); 2].map(|()| text(&run(&["leaderboard"]).stderr).contains("a new database")), [true, false]);
}

#[test]
fn database_url_is_used_and_a_busy_port_or_dead_database_gets_one_sentence() {
    let site = Site::start();
    site.volunteer().upload(&gpu(), &usual_final(&[]));
    let with_url = |socket: &str| {
        let url = format!("postgres://gemmcrowd@localhost/postgres?host={}/{socket}", site.folder.path().display());
        Command::new(env!("CARGO_BIN_EXE_gemmcrowd-server"))
            .env("DATABASE_URL", url)
            .arg("leaderboard")
            .output()
            .unwrap()
    };
    assert!(stdout(&with_url("postgres")).contains("Testcard"));

    let busy = site.try_admin(&["serve", "--listen", site.address.trim_start_matches("http://")]);
    for (output, advice) in [(busy, "choose another port with --listen"), (with_url("nowhere"), "check that it runs")] {
        let message = text(&output.stderr);
        assert!(
            output.status.code() == Some(1) && message.lines().count() == 1 && message.contains(advice),
            "{message}"
        );
    }
}

#[test]
fn our_flags_may_follow_a_statement() {
    let site = Site::start();
    let mut sql = Command::new(env!("CARGO_BIN_EXE_gemmcrowd-server"));
    sql.args(["sql", "SELECT current_user", "--read-only", "--data-dir"]).arg(site.folder.path()).arg("-At");
    assert_eq!(stdout(&sql.output().unwrap()), "gemmcrowd_reader\n");
}

#[test]
fn behind_pgbouncer_commands_work_and_read_only_holds() {
    let site = Site::start();
    site.volunteer().upload(&gpu(), &usual_final(&[]));
    let (folder, sockets) = (site.folder.path().display(), open_folder());
    fs::set_permissions(&sockets, fs::Permissions::from_mode(0o777)).unwrap();
    let settings = format!(
        "[databases]\npostgres = host={folder}/postgres user=gemmcrowd\n[pgbouncer]\nauth_type = any\nunix_socket_dir = {}\n",
        sockets.path().display()
    );
    let mut pgbouncer = Command::new("/usr/sbin/pgbouncer");
    if nix::unistd::Uid::effective().is_root() {
        pgbouncer.args(["--user", "postgres"]);
    }
    let mut pgbouncer = pgbouncer.args(["--quiet", &site.write("pgbouncer.ini", &settings)]).spawn().unwrap();
    wait_until("PgBouncer listens", || sockets.path().join(".s.PGSQL.6432").exists());
    let through = |arguments: &[&str]| {
        let url = format!("postgres://gemmcrowd@localhost:6432/postgres?host={}", sockets.path().display());
        Command::new(env!("CARGO_BIN_EXE_gemmcrowd-server")).env("DATABASE_URL", url).args(arguments).output().unwrap()
    };
    let [listed, written] =
        [&["leaderboard"][..], &["sql", "--read-only", "CREATE TEMPORARY TABLE slip ()"]].map(through);
    pgbouncer.kill().and_then(|()| pgbouncer.wait()).unwrap();
    assert!(
        stdout(&listed).contains("Testcard") && text(&written.stderr).contains("read-only transaction"),
        "{written:?}"
    );
}
