//! A few of the rounds that `gemmcrowd-load crash` holds fifty of.

use std::process::Command;

#[test]
fn no_acknowledged_batch_is_lost_or_counted_twice_when_servers_and_postgres_are_killed() {
    let ran = Command::new(env!("CARGO_BIN_EXE_gemmcrowd-load")).args(["crash", "--rounds", "4"]).output().unwrap();
    assert!(ran.status.success(), "{}{}", String::from_utf8_lossy(&ran.stdout), String::from_utf8_lossy(&ran.stderr));
}
