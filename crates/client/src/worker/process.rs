//! One worker process, seen from the client.

use std::{
    env,
    io::{BufRead, BufReader, Read, Write},
    process::{Child, ChildStdin, Command, Stdio},
    sync::{
        atomic::{AtomicUsize, Ordering},
        mpsc::{self, Receiver, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use gemmcrowd_core::{Failure, FailureKind, limits};
use serde::de::DeserializeOwned;

use super::messages::{REPLY_MARK, Request};
use crate::interrupt::Stop;

/// Workers that were killed and are not yet gone.
static DYING: AtomicUsize = AtomicUsize::new(0);

pub(super) struct Process {
    /// Taken when it is killed.
    child: Option<Child>,
    requests: ChildStdin,
    replies: Receiver<String>,
    /// The last line of its standard error, once that closes.
    last_words: Receiver<String>,
    stop: Stop,
}

fn lines(pipe: impl Read) -> impl Iterator<Item = String> {
    BufReader::new(pipe).split(b'\n').map_while(Result::ok).map(|line| String::from_utf8_lossy(&line).into_owned())
}

impl Process {
    pub(super) fn spawn(stop: Stop) -> Result<Self> {
        let mut command = Command::new(env::current_exe()?);
        command.arg("worker").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // OpenBLAS's idle threads would spin through the next library's sample. 2²⁰ cycles still bridges its own calls.
        command.env("OPENBLAS_THREAD_TIMEOUT", "20");
        // Ctrl-C goes to the client alone, which would otherwise take it for a candidate's crash.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        #[cfg(windows)]
        std::os::windows::process::CommandExt::creation_flags(&mut command, 0x200);
        let mut child = command.spawn().context("cannot start a worker process")?;

        let (Some(requests), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("all three are piped");
        };
        let (sender, replies) = mpsc::channel();
        thread::spawn(move || {
            lines(stdout)
                .filter_map(|line| line.strip_prefix(REPLY_MARK).map(str::to_owned))
                .try_for_each(|reply| sender.send(reply))
        });
        let (sender, last_words) = mpsc::channel();
        thread::spawn(move || {
            lines(stderr).filter(|line| !line.trim().is_empty()).last().map(|line| sender.send(line))
        });
        Ok(Self { child: Some(child), requests, replies, last_words, stop })
    }

    pub(super) fn call<T: DeserializeOwned>(
        &mut self,
        request: &Request,
        deadline: Duration,
    ) -> Result<Result<T, Failure>> {
        // A worker that has died shows below, as a closed pipe.
        let _ = self.requests.write_all((serde_json::to_string(request)? + "\n").as_bytes());
        let reply = match self.stop.receive(&self.replies, Instant::now() + deadline)? {
            Ok(reply) => serde_json::from_str(&reply).context("the worker's reply is malformed")?,
            Err(RecvTimeoutError::Timeout) => {
                Err(Failure::new(FailureKind::TimedOut, format!("no answer in {} s", deadline.as_secs())))
            }
            Err(RecvTimeoutError::Disconnected) => Err(self.crash()),
        };
        Ok(reply.map_err(|failure: Failure| Failure::new(failure.kind, publishable(&failure.detail))))
    }

    fn crash(&mut self) -> Failure {
        let last_words = self.last_words.recv_timeout(Duration::from_secs(1)).unwrap_or_default();
        let status = self.child.take().and_then(|mut child| child.kill().and_then(|()| child.wait()).ok());
        let status = status.map_or("no status".to_owned(), |status| status.to_string());
        Failure::new(FailureKind::Crashed, format!("the worker ended with {status} {last_words}").trim_end())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Some(mut child) = self.child.take() {
            kill_group(child.id());
            let _ = child.kill();
            // A process that is stuck in a driver can take long to die.
            DYING.fetch_add(1, Ordering::Relaxed);
            thread::spawn(move || {
                let _ = child.wait();
                DYING.fetch_sub(1, Ordering::Relaxed);
            });
        }
    }
}

/// Gives a driver a moment to free the workers' contexts, so that whatever runs after us finds the device empty.
pub(crate) fn await_the_killed() {
    /// Less than the time after which Ctrl-C ends the client by force.
    const PATIENCE: Duration = Duration::from_millis(900);
    let deadline = Instant::now() + PATIENCE;
    while DYING.load(Ordering::Relaxed) > 0 && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(2));
    }
}

/// A worker leads a group of processes, which holds any compiler or linker that its driver started.
pub(super) fn kill_group(_leader: u32) {
    #[cfg(unix)]
    let _ = nix::sys::signal::killpg(nix::unistd::Pid::from_raw(_leader as i32), nix::sys::signal::SIGKILL);
}

/// Cuts a driver's message to the limit, and takes out its paths, which can hold a user's name.
fn publishable(message: &str) -> String {
    let is_path = |word: &str| word.contains(['/', '\\']) && word.contains(char::is_alphabetic);
    let without_paths = |line: &str| {
        // A path can hold spaces, so everything from its first word to its last goes.
        let words: Vec<_> = line.split(' ').collect();
        let (Some(first), Some(last)) =
            (words.iter().position(|word| is_path(word)), words.iter().rposition(|word| is_path(word)))
        else {
            return line.to_owned();
        };
        let file = words[last].rsplit(['/', '\\']).next().unwrap_or_default();
        let place = file.find(':').map_or("", |colon| &file[colon..]);
        // Drivers compile a copy of the source, whose lines are the original's.
        let stand_in = if file.contains(".cl:") { "<source>" } else { "<path>" };
        [&words[..first], &[format!("{stand_in}{place}").as_str()], &words[last + 1..]].concat().join(" ")
    };
    let mut text = message.replace('\0', "").lines().map(without_paths).collect::<Vec<_>>().join("\n");
    text.truncate(text.floor_char_boundary(limits::STRING_BYTES));
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_log_loses_its_paths_and_keeps_its_lines() {
        let log = "error: /home/ada/.cache/x.cl:3:9: no m / 2\nC:\\Users\\Ada L\\Temp\\k.cl:4:1: warning\ncannot open /home/ada";
        assert_eq!(publishable(log), "error: <source>:3:9: no m / 2\n<source>:4:1: warning\ncannot open <path>");
        assert_eq!(publishable(&"€".repeat(2000)).len(), 4095);
    }
}
