use std::fs;

use super::*;
use crate::samples::{TABLE, gzip, zip};

/// Each file's name below `folder`, and its status.
fn statuses(folder: &Path, path: &str) -> Vec<String> {
    let mut found = Vec::new();
    read_path(&folder.join(path), &flags(), &mut |name, reading| {
        let status = match reading {
            Reading::Read { .. } => "read",
            Reading::Skipped(_) => "skipped",
            Reading::Refused(_) => "refused",
        };
        found.push(format!("{} {status}", name[folder.as_os_str().len() + 1..].replace('\\', "/")));
    });
    found
}

#[test]
fn folders_and_zips_are_read_in_order_and_each_file_stands_alone() {
    let folder = tempfile::tempdir().unwrap();
    let (table, damaged) = (TABLE.as_bytes(), TABLE.replace("12.50", "?"));
    let archive = zip(&[
        ("z\x1b.txt.gz", &gzip(table)),
        ("sub/", b""),
        ("sub/damaged", damaged.as_bytes()),
        ("__MACOSX/sub/x", table),
        ("inner.zip", &zip(&[])),
    ]);
    fs::create_dir_all(folder.path().join("in/b")).unwrap();
    for (name, bytes) in [("c.TXT", table), ("b/R.ZIP", &archive), ("._c", table), ("cut.zip", &archive[..50])] {
        fs::write(folder.path().join("in").join(name), bytes).unwrap();
    }
    let expected = [
        "in/._c skipped",
        "in/b/R.ZIP/__MACOSX/sub/x skipped",
        "in/b/R.ZIP/inner.zip refused",
        "in/b/R.ZIP/sub/damaged refused",
        "in/b/R.ZIP/z\u{fffd}.txt.gz read",
        "in/c.TXT read",
        "in/cut.zip refused",
    ];
    assert_eq!(statuses(folder.path(), "in"), expected);
}

#[test]
fn a_missing_path_is_refused_and_an_empty_one_skipped() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("empty")).unwrap();
    fs::write(folder.path().join("empty.zip"), zip(&[])).unwrap();
    assert_eq!(
        ["missing", "empty", "empty.zip"].map(|path| statuses(folder.path(), path)).concat(),
        ["missing refused", "empty skipped", "empty.zip skipped"]
    );
}

#[cfg(unix)]
#[test]
fn links_to_files_are_followed_and_loops_are_not() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("in")).unwrap();
    fs::write(folder.path().join("table"), TABLE).unwrap();
    for (target, link) in [("../table", "in/file"), (".", "in/loop"), ("in", "named")] {
        std::os::unix::fs::symlink(target, folder.path().join(link)).unwrap();
    }
    assert_eq!(statuses(folder.path(), "named"), ["named/file read", "named/loop skipped"]);
}
