//! One worker process, seen from the client.

use std::{
    env,
    io::{BufRead, BufReader, Read, Write},
    process::{Child, ChildStdin, Command, ExitStatus, Stdio},
    sync::{
        atomic::{AtomicUsize, Ordering},
        mpsc::{self, Receiver, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use gemmcrowd_core::{Failure, FailureKind};
use serde::de::DeserializeOwned;

use super::{
    complaints::Complaints,
    messages::{REPLY_MARK, Request},
    priority::Priority,
    reports::{last_words, publishable},
};
use crate::interrupt::Stop;

/// Workers that were killed and are not yet gone.
static DYING: AtomicUsize = AtomicUsize::new(0);

/// Nothing that a kernel or a compiler does ends a process so, so no candidate is to blame.
#[derive(Debug, thiserror::Error)]
#[error("a worker was ended from outside ({0}), as a scheduler does, or the system when memory runs out")]
pub(crate) struct EndedFromOutside(ExitStatus);

pub(super) struct Process {
    /// Taken when it is killed.
    child: Option<Child>,
    requests: ChildStdin,
    replies: Receiver<String>,
    complaints: Complaints,
    stop: Stop,
}

fn lines(pipe: impl Read) -> impl Iterator<Item = String> {
    BufReader::new(pipe).split(b'\n').map_while(Result::ok).map(|line| String::from_utf8_lossy(&line).into_owned())
}

impl Process {
    pub(super) fn spawn(stop: Stop, priority: Priority) -> Result<Self> {
        let mut command = Command::new(env::current_exe()?);
        command.arg("worker").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // OpenBLAS's idle threads would spin through the next library's sample. 2²⁰ cycles still bridges its own calls.
        command.env("OPENBLAS_THREAD_TIMEOUT", "20");
        // Ctrl-C goes to the client alone.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        #[cfg(windows)]
        std::os::windows::process::CommandExt::creation_flags(&mut command, 0x200 | priority.creation_flag());
        let mut child = command.spawn().context("cannot start a worker process")?;
        // Its driver's threads and compilers start later, and inherit this.
        priority.apply_to(child.id());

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
        let complaints = Complaints::listen(lines(stderr));
        Ok(Self { child: Some(child), requests, replies, complaints, stop })
    }

    pub(super) fn call<T: DeserializeOwned>(
        &mut self,
        request: &Request,
        patience: Duration,
    ) -> Result<Result<T, Failure>> {
        // What the driver said about earlier candidates explains nothing about this one.
        self.complaints.take();
        // A worker that has died shows below, as a closed pipe.
        let _ = self.requests.write_all((serde_json::to_string(request)? + "\n").as_bytes());
        let reply = match self.stop.receive(&self.replies, patience)? {
            Ok(reply) => serde_json::from_str(&reply).context("the worker's reply is malformed")?,
            Err(RecvTimeoutError::Timeout) => {
                Err(Failure::new(FailureKind::TimedOut, format!("no answer in {} s", patience.as_secs())))
            }
            Err(RecvTimeoutError::Disconnected) => Err(self.crash()?),
        };
        Ok(reply.map_err(|failure: Failure| Failure::new(failure.kind, publishable(&failure.detail))))
    }

    fn crash(&mut self) -> Result<Failure, EndedFromOutside> {
        /// Writing a core dump, or freeing a device's memory, can take a while after the pipes have closed.
        const DYING_TIME: Duration = Duration::from_secs(5);
        let deadline = Instant::now() + DYING_TIME;
        let mut status = None;
        while status.is_none() && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(2));
            status = self.child.as_mut().and_then(|child| child.try_wait().ok()?);
        }
        if let Some(status) = status.filter(|&status| is_from_outside(status)) {
            return Err(EndedFromOutside(status));
        }
        let said = self.complaints.take_at_the_end();
        let cause =
            status.map_or("the worker closed its pipes".to_owned(), |status| format!("the worker ended with {status}"));
        Ok(Failure::new(FailureKind::Crashed, format!("{cause}\n{}", last_words(&said)).trim_end()))
    }
}

#[cfg(unix)]
fn is_from_outside(status: ExitStatus) -> bool {
    use nix::sys::signal::Signal::{self, SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU};
    let signal =
        std::os::unix::process::ExitStatusExt::signal(&status).and_then(|number| Signal::try_from(number).ok());
    matches!(signal, Some(SIGKILL | SIGTERM | SIGINT | SIGHUP | SIGQUIT | SIGUSR1 | SIGUSR2 | SIGXCPU))
}

/// Task Manager and `taskkill` leave the status 1, and a fault leaves an exception's number.
#[cfg(not(unix))]
fn is_from_outside(status: ExitStatus) -> bool {
    status.code() == Some(1)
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
