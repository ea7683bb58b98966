//! Letting the volunteer's own programs go first.

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Priority {
    Normal,
    Low,
}

impl Priority {
    /// Windows takes it when a process is made, as `BELOW_NORMAL_PRIORITY_CLASS`.
    #[cfg(windows)]
    pub(super) fn creation_flag(self) -> u32 {
        if self == Self::Low { 0x4000 } else { 0 }
    }

    pub(crate) fn apply_to(self, _process: u32) {
        #[cfg(unix)]
        if self == Self::Low {
            const NICENESS: i32 = 10;
            // It fails only if the process is gone, or lower already.
            let _ = rustix::process::setpriority_process(rustix::process::Pid::from_raw(_process as i32), NICENESS);
        }
    }
}
