//! Asking the person at the terminal. The terminal's own line editing is used, so Ctrl-C leaves it as it was.

use std::{fmt::Display, io};

use anyhow::{Result, ensure};
use gemmcrowd_core::plain;

use crate::terminal::note;

/// Asks until `parse` accepts the answer, which comes trimmed.
pub(crate) fn ask<T, E: Display>(question: &str, parse: impl Fn(&str) -> Result<T, E>) -> Result<T> {
    loop {
        eprint!("{} ", plain(question));
        let mut answer = String::new();
        ensure!(io::stdin().read_line(&mut answer)? > 0, "there was no answer, so nothing was done");
        match parse(answer.trim()) {
            Ok(value) => return Ok(value),
            Err(fault) => note(format!("  {fault}")),
        }
    }
}

/// Enter alone means no.
pub(crate) fn agrees(question: &str) -> Result<bool> {
    ask(&format!("{question} [y/N]"), |answer| match answer.to_lowercase().as_str() {
        "y" | "yes" => Ok(true),
        "" | "n" | "no" => Ok(false),
        _ => Err("answer y or n"),
    })
}
