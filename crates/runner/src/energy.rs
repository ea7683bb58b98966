//! A card's energy, from the counter in NVIDIA's management library.
#![expect(unsafe_code, reason = "NVML is C")]

use std::{
    ffi::{CString, c_char, c_void},
    ptr,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::{Duration, Instant},
};

use gemmcrowd_core::{Config, Failure, observation::Energy};

use crate::{failures::does_not_fit, peers::Shared};

/// The card's power and clocks settle in this time.
const SETTLING: Duration = Duration::from_millis(700);
/// The counter moves about ten times a second.
const MEASURING: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(1);
const FEWEST_STEPS: usize = 8;

type Card = *mut c_void;

pub(crate) struct Meter {
    nvml: Shared,
    /// Its handle, as a number that may cross threads.
    card: usize,
}

/// The counter has moved to this value.
#[derive(Debug, Clone, Copy)]
struct Step {
    millijoules: u64,
    /// It moved within `doubt` of this moment.
    seconds: f64,
    doubt: f64,
}

impl Meter {
    pub(crate) fn open(uuid: Option<Vec<u8>>) -> Result<Self, Failure> {
        let nvml = Shared::open("NVML", &["libnvidia-ml.so.1", "nvml.dll"])?;
        let unknown = || does_not_fit("NVML does not know this device, or it has no energy counter");
        let uuid = uuid.and_then(|bytes| uuid::Uuid::from_slice(&bytes).ok()).ok_or_else(unknown)?;
        let name = CString::new(format!("GPU-{uuid}")).expect("it is hexadecimal");
        let mut card: Card = ptr::null_mut();
        // SAFETY: those are the signatures in nvml.h.
        let status = unsafe {
            nvml.function::<unsafe extern "C" fn() -> i32>("nvmlInit_v2")?()
                | nvml.function::<unsafe extern "C" fn(*const c_char, *mut Card) -> i32>("nvmlDeviceGetHandleByUUID")?(
                    name.as_ptr(),
                    &mut card,
                )
        };
        Some(Self { nvml, card: card as usize })
            .filter(|meter| status == 0 && meter.millijoules().is_some())
            .ok_or_else(unknown)
    }

    fn millijoules(&self) -> Option<u64> {
        let mut value = 0;
        // SAFETY: that is the signature in nvml.h.
        let status = unsafe {
            self.nvml
                .function::<unsafe extern "C" fn(Card, *mut u64) -> i32>("nvmlDeviceGetTotalEnergyConsumption")
                .ok()?(self.card as Card, &mut value)
        };
        (status == 0).then_some(value)
    }

    fn sensor(&self, function: &str, which: u32) -> Option<u32> {
        let mut value = 0;
        // SAFETY: the callers name functions of that signature in nvml.h.
        let status = unsafe {
            self.nvml.function::<unsafe extern "C" fn(Card, u32, *mut u32) -> i32>(function).ok()?(
                self.card as Card,
                which,
                &mut value,
            )
        };
        (status == 0).then_some(value)
    }

    /// Each time that the counter moves, until `is_over`.
    fn steps(&self, is_over: &AtomicBool) -> Vec<Step> {
        let start = Instant::now();
        let (mut steps, mut before, mut asked_before) = (Vec::new(), self.millijoules(), 0.0);
        while !is_over.load(Ordering::Relaxed) {
            let asked = start.elapsed().as_secs_f64();
            let now = self.millijoules();
            if let Some(millijoules) = now.filter(|_| now != before) {
                let answered = start.elapsed().as_secs_f64();
                steps.push(Step {
                    millijoules,
                    seconds: (asked_before + answered) / 2.0,
                    doubt: (answered - asked_before) / 2.0,
                });
            }
            (before, asked_before) = (now, asked);
            thread::sleep(POLL);
        }
        steps
    }

    /// `work` makes some calls, waits for them, and says how many.
    pub(crate) fn measure(
        &self,
        config: &Config,
        mut work: impl FnMut() -> Result<u32, Failure>,
    ) -> Result<Energy, Failure> {
        const PROCESSOR_CLOCK: u32 = 1;
        const MEMORY_CLOCK: u32 = 2;
        let mut time_ms_over = |time: Duration| {
            let (start, mut calls) = (Instant::now(), 0);
            while start.elapsed() < time {
                calls += work()?;
            }
            Ok(start.elapsed().as_secs_f64() * 1e3 / f64::from(calls))
        };
        time_ms_over(SETTLING)?;
        let is_over = AtomicBool::new(false);
        let (time_ms, steps) = thread::scope(|scope| {
            let watcher = scope.spawn(|| self.steps(&is_over));
            let time_ms: Result<f64, Failure> = time_ms_over(MEASURING);
            is_over.store(true, Ordering::Relaxed);
            (time_ms, watcher.join().unwrap_or_default())
        });
        let time_ms = time_ms?;
        let (watts, uncertainty) =
            power(&steps).ok_or_else(|| does_not_fit("the card's energy counter hardly moves"))?;
        Ok(Energy {
            kernel: config.clone(),
            time_ms,
            joules: watts * time_ms / 1e3,
            uncertainty_joules: uncertainty * time_ms / 1e3,
            clock_mhz: self.sensor("nvmlDeviceGetClockInfo", PROCESSOR_CLOCK),
            memory_clock_mhz: self.sensor("nvmlDeviceGetClockInfo", MEMORY_CLOCK),
            celsius: self.sensor("nvmlDeviceGetTemperature", 0),
        })
    }
}

/// Watts from the first step to the last, and their uncertainty: the doubt about when those two came, and twice the
/// standard error of the energy in a step.
fn power(steps: &[Step]) -> Option<(f64, f64)> {
    let (first, last) = (steps.first().filter(|_| steps.len() >= FEWEST_STEPS)?, steps.last()?);
    let joules: Vec<_> =
        steps.windows(2).map(|pair| pair[1].millijoules.saturating_sub(pair[0].millijoules) as f64 / 1e3).collect();
    let (count, total, seconds) = (joules.len() as f64, joules.iter().sum::<f64>(), last.seconds - first.seconds);
    let variance = joules.iter().map(|step| (step - total / count).powi(2)).sum::<f64>() / (count - 1.0);
    let scatter = 2.0 * (variance / count).sqrt() / (total / count);
    let watts = total / seconds;
    Some((watts, watts * scatter.hypot((first.doubt + last.doubt) / seconds).min(1.0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn power_is_read_between_the_counters_steps_and_an_unsteady_card_widens_its_interval() {
        let steps = |wobble: u64| -> Vec<_> {
            (0..21)
                .map(|at| Step {
                    millijoules: 7 + 30_000 * at + wobble * (at % 2),
                    seconds: 0.1 * at as f64,
                    doubt: 0.001,
                })
                .collect()
        };
        let [(steady, narrow), (unsteady, wide)] = [0, 6000].map(|wobble| power(&steps(wobble)).unwrap());
        assert_eq!([steady, unsteady, 10.0 * narrow, wide].map(f64::round), [300.0, 300.0, 3.0, 28.0]);
        assert_eq!(power(&steps(0)[..3]), None);
    }
}
