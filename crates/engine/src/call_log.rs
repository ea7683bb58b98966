//! `GEMMCROWD_LOG_CALLS`: the problems that a program calls, and how often, as a table that `--shapes` reads.
//!
//! Each process appends one row for each of its problems, and keeps the count in that row current. So the file is whole
//! however the program ends, and several processes can share it.

use std::{
    collections::{HashMap, hash_map::Entry},
    env,
    fs::{self, File},
    io::{self, Seek, SeekFrom, Write},
    path::Path,
    sync::{LazyLock, Mutex},
};

use gemmcrowd_core::Problem;

const HEADER: &str = "m\tn\tk\ttrans\tbatch\tprecision\tcalls";
/// A count is padded to this width, so that it can grow in place.
const COUNT_WIDTH: usize = 12;

struct CallLog {
    appending: File,
    /// `None` for a pipe or a terminal, where each count stays at 1.
    updating: Option<File>,
    rows: HashMap<Problem, Row>,
}

struct Row {
    calls: u64,
    count_position: u64,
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
    fn open(path: &Path) -> io::Result<Self> {
        let mut appending = File::options().append(true).create(true).open(path)?;
        let updating = appending.metadata()?.is_file().then(|| File::options().write(true).open(path)).transpose()?;
        if updating.is_none() || !fs::read_to_string(path)?.lines().any(|line| line == HEADER) {
            appending.write_all(format!("{HEADER}\n").as_bytes())?;
        }
        Ok(Self { appending, updating, rows: HashMap::new() })
    }

    fn count(&mut self, problem: &Problem) -> io::Result<()> {
        match (self.rows.entry(*problem), &mut self.updating) {
            (Entry::Occupied(_), None) => Ok(()),
            (Entry::Occupied(mut row), Some(file)) => {
                row.get_mut().calls += 1;
                file.seek(SeekFrom::Start(row.get().count_position))?;
                file.write_all(row.get().calls.to_string().as_bytes())
            }
            (Entry::Vacant(row), updating) => {
                let Problem { precision, m, n, k, trans, batch } = problem;
                let line = format!("{m}\t{n}\t{k}\t{trans}\t{batch}\t{precision}\t{:<COUNT_WIDTH$}\n", 1);
                self.appending.write_all(line.as_bytes())?;
                let end = if updating.is_some() { self.appending.stream_position()? } else { 0 };
                row.insert(Row { calls: 1, count_position: end.saturating_sub(COUNT_WIDTH as u64 + 1) });
                Ok(())
            }
        }
    }
}

pub(super) fn note(problem: &Problem) {
    if let Some(Ok(mut log)) = LOG.as_ref().map(Mutex::lock)
        && let Err(error) = log.count(problem)
    {
        super::warn(&format!("cannot log a call: {error}"));
    }
}
