//! The commands on the Join page, run as they are printed.

use std::{fs, os::unix::fs::PermissionsExt, process::Command, sync::Arc};

use gemmcrowd_testbed::run;

use crate::harness::{Site, client_binary, links_of, open_folder, text, unescaped};

fn run_as_printed(site: &Site) {
    let page = site.page("/join");
    let commands = unescaped(page.split("<pre tabindex=\"0\">").nth(1).unwrap().split("</pre>").next().unwrap());
    let folder = open_folder();
    let mut shell = Command::new("sh");
    shell
        .args(["-ec", &commands])
        .current_dir(folder.path())
        .env("HOME", folder.path())
        .env("GEMMCROWD_HOME", folder.path())
        .env("no_proxy", "127.0.0.1");
    // Without a terminal, the client gets as far as asking for consent.
    let said = text(&shell.output().unwrap().stderr);
    assert!(said.contains(&format!("{} will be sent", site.address)), "{commands}\n{said}");
}

#[test]
fn the_client_beside_the_server_is_offered_unasked() {
    run_as_printed(&Site::start());
}

#[test]
fn the_usual_processors_archive_is_unpacked_and_neither_checksums_nor_folders_are_offered() {
    const SNAPSHOT: &str = "gemmcrowd-2026-12-01.zip";
    let (folder, name) = (Arc::new(open_folder()), "gemmcrowd-0.1.0-linux-x86_64");
    let downloads = folder.path().join("downloads");
    let program = downloads.join(name).join("gemmcrowd");
    fs::create_dir_all(program.parent().unwrap()).unwrap();
    // It is laid out as `scripts/archive` does. Packing the client itself would take long.
    fs::write(&program, format!("#!/bin/sh\nexec {} \"$@\"", client_binary().display())).unwrap();
    fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
    run(Command::new("tar").args(["-czf", &format!("{name}.tar.gz"), name]).current_dir(&downloads));
    for other in
        [&format!("{name}.tar.gz.sha256"), "SHA256SUMS-linux", "gemmcrowd-0.1.0-linux-aarch64.tar.gz", SNAPSHOT]
    {
        fs::write(downloads.join(other), "").unwrap();
    }
    let site = Site::start_in(folder, &["--downloads", downloads.to_str().unwrap()]);
    assert_eq!(site.page("/join").matches(" download>").count(), 2);
    assert!([SNAPSHOT, &format!("PREFIX=$PWD/{name}")].iter().all(|part| site.page("/use").contains(part)));
    links_of(&site.page("/use"))
        .iter()
        .filter(|link| link.starts_with('/'))
        .for_each(|link| assert_eq!(site.get(link).0, 200, "{link}"));
    run_as_printed(&site);
}
