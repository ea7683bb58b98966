//! `GEMMCROWD_LOG_CALLS`: the distinct problems that a program calls, as a table that `--shapes` reads.

use std::{
    collections::HashSet,
    env,
    fs::File,
    io::{self, Read, Write},
    path::Path,
    sync::{LazyLock, Mutex},
};

use gemmcrowd_core::Problem;

const HEADER: &str = "m\tn\tk\ttrans\tbatch\tprecision";

struct CallLog {
    file: File,
    lines: HashSet<String>,
}

static LOG: LazyLock<Option<Mutex<CallLog>>> = LazyLock::new(|| {
    let path = env::var_os("GEMMCROWD_LOG_CALLS").filter(|path| !path.is_empty())?;
    let opened = CallLog::open(path.as_ref());
    opened
        .map(Mutex::new)
        .inspect_err(|error| super::warn(&format!("cannot log calls in {}: {error}", path.display())))
        .ok()
});

impl CallLog {
    /// Several runs of a program can add to one file.
    fn open(path: &Path) -> io::Result<Self> {
        let mut file = File::options().read(true).append(true).create(true).open(path)?;
        let mut text = String::new();
        if file.metadata()?.is_file() {
            file.read_to_string(&mut text)?;
        }
        let mut log = Self { file, lines: text.lines().map(str::to_owned).collect() };
        log.add(HEADER.to_owned()).map(|()| log)
    }

    /// Each line is one write, so the file is whole however the program ends.
    fn add(&mut self, line: String) -> io::Result<()> {
        if self.lines.insert(line.clone()) { self.file.write_all((line + "\n").as_bytes()) } else { Ok(()) }
    }
}

pub(super) fn note(&Problem { precision, m, n, k, trans, batch }: &Problem) {
    if let Some(Ok(mut log)) = LOG.as_ref().map(Mutex::lock)
        && let Err(error) = log.add(format!("{m}\t{n}\t{k}\t{trans}\t{batch}\t{precision}"))
    {
        super::warn(&format!("cannot log a call: {error}"));
    }
}
