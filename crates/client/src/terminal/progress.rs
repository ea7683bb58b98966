//! The one progress bar of a run. Whatever is at work says what it does, and nothing is drawn without a terminal.

use std::{
    sync::{Mutex, MutexGuard},
    thread,
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;

const TICK: Duration = Duration::from_millis(125);
const TIMED: &str = "{spinner} {bar:10.cyan/238} {prefix} {wide_msg}";
const COUNTED: &str = "{spinner} {bar:10.cyan/238} {elapsed} {wide_msg}";

static SHOWN: Mutex<Option<Shown>> = Mutex::new(None);

struct Shown {
    bar: ProgressBar,
    /// Such as "3 of 70".
    place: String,
    subject: String,
    activity: String,
    best: String,
}

/// The bar lasts as long as this. Within another's life it does nothing, so a part of a run never replaces the whole.
pub(crate) struct Progress(Option<ProgressBar>);

impl Progress {
    /// For a run of so many steps.
    pub(crate) fn counted(steps: u64) -> Self {
        let progress = Self::begin(steps, COUNTED);
        progress.0.iter().for_each(|bar| bar.enable_steady_tick(TICK));
        progress
    }

    /// For a run of a given time.
    pub(crate) fn timed(time: Duration) -> Self {
        let end = Instant::now() + time;
        Self::counting_down(move || end.saturating_duration_since(Instant::now()))
    }

    /// The same by any clock.
    pub(crate) fn counting_down(left: impl Fn() -> Duration + Send + 'static) -> Self {
        let whole = left();
        let progress = Self::begin(whole.as_millis() as u64, TIMED);
        if let Some(bar) = progress.0.clone().filter(|bar| !bar.is_hidden()) {
            thread::spawn(move || {
                while !bar.is_finished() {
                    let left = left();
                    bar.set_prefix(if left.is_zero() {
                        "finishing".to_owned()
                    } else {
                        format!("{} left", clock(left))
                    });
                    bar.set_position(whole.saturating_sub(left).as_millis() as u64);
                    bar.tick();
                    thread::sleep(TICK);
                }
            });
        }
        progress
    }

    fn begin(length: u64, template: &str) -> Self {
        let mut shown = shown();
        if shown.is_some() {
            return Self(None);
        }
        let style = ProgressStyle::with_template(template).expect("the template is sound");
        let bar = ProgressBar::new(length).with_style(style.progress_chars("━╸━").tick_chars("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏ "));
        let [place, subject, activity, best] = Default::default();
        *shown = Some(Shown { bar: bar.clone(), place, subject, activity, best });
        Self(Some(bar))
    }

    pub(crate) fn set_done(&self, steps: u64) {
        self.0.iter().for_each(|bar| bar.set_position(steps));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.0.is_some() {
            clear();
        }
    }
}

/// Takes the bar off the screen for good.
pub(crate) fn clear() {
    shown().take().iter().for_each(|shown| shown.bar.finish_and_clear());
}

fn shown() -> MutexGuard<'static, Option<Shown>> {
    SHOWN.lock().expect("nothing panics under this lock")
}

fn change(edit: impl FnOnce(&mut Shown)) {
    if let Some(shown) = &mut *shown() {
        edit(shown);
        let parts = [&shown.place, &shown.subject, &shown.activity, &shown.best];
        shown.bar.set_message(parts.into_iter().filter(|part| !part.is_empty()).join(", "));
    }
}

/// Which of several problems is at hand, counting from 0.
pub(crate) fn place(index: usize, count: usize) {
    change(|shown| shown.place = if count > 1 { format!("{} of {count}", index + 1) } else { String::new() });
}

/// What the work is about from now on.
pub(crate) fn subject(text: impl ToString) {
    change(|shown| (shown.subject, shown.activity, shown.best) = (text.to_string(), String::new(), String::new()));
}

/// It returns the activity before.
pub(crate) fn activity(text: impl ToString) -> String {
    let mut text = text.to_string();
    change(|shown| std::mem::swap(&mut shown.activity, &mut text));
    text
}

pub(crate) fn best(rate: String) {
    change(|shown| shown.best = format!("best {rate} GFLOP/s"));
}

/// Lets `write` print above the bar.
pub(super) fn above<T>(write: impl FnOnce() -> T) -> T {
    let bar = shown().as_ref().map(|shown| shown.bar.clone());
    match bar {
        Some(bar) => bar.suspend(write),
        None => write(),
    }
}

/// Such as 9:05 or 2:09:05, rounded up.
fn clock(time: Duration) -> String {
    match time.as_secs_f64().ceil() as u64 {
        seconds @ ..3600 => format!("{}:{:02}", seconds / 60, seconds % 60),
        seconds => format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60),
    }
}
