//! A card's energy, from the counter in NVIDIA's management library, checked against its readings of power.
//!
//! On some GeForce cards each read of the counter loses about 10 ms of energy, so it is read only twice. Reading the
//! power is harmless.
#![expect(unsafe_code, reason = "NVML is C")]

use std::{
    ffi::{CString, c_char, c_void},
    ptr, thread,
    time::{Duration, Instant},
};

use gemmcrowd_core::{Config, Failure, observation::Energy};

use crate::{failures::does_not_fit, peers::Shared};

/// The card's clocks settle in 0.7 s, and from Ampere on a reading of power is the mean of the last second.
const SETTLING: Duration = Duration::from_millis(1700);
/// The counter moves about this often.
const STEP: Duration = Duration::from_millis(100);
/// The counter is read this many steps apart. Were that not a whole number, one read could fall just before a step
/// and the other just after.
const STEPS: u32 = 30;
/// NVIDIA states this accuracy for its readings of power, and the counter may be one step off besides.
const TOLERANCE: f64 = 0.05 + 1.0 / STEPS as f64;

type Card = *mut c_void;

pub(crate) struct Meter {
    nvml: Shared,
    /// Its handle, as a number that may cross threads.
    card: usize,
}

/// What a card tells about its consumption, and the clock to read it by.
trait Sensors {
    fn millijoules(&self) -> Option<u64>;

    fn milliwatts(&self) -> Option<u32>;

    /// Returns the time at which it woke up.
    fn sleep_until(&self, time: Instant) -> Instant;
}

impl Sensors for Meter {
    fn millijoules(&self) -> Option<u64> {
        self.read("nvmlDeviceGetTotalEnergyConsumption")
    }

    fn milliwatts(&self) -> Option<u32> {
        self.read("nvmlDeviceGetPowerUsage")
    }

    fn sleep_until(&self, time: Instant) -> Instant {
        thread::sleep(time.saturating_duration_since(Instant::now()));
        Instant::now()
    }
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

    fn read<T: Default>(&self, function: &str) -> Option<T> {
        let mut value = T::default();
        // SAFETY: the callers name functions of that signature in nvml.h.
        let status = unsafe {
            self.nvml.function::<unsafe extern "C" fn(Card, *mut T) -> i32>(function).ok()?(
                self.card as Card,
                &mut value,
            )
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

    /// `work` makes some calls, waits for them, and says how many.
    pub(crate) fn measure(
        &self,
        config: &Config,
        mut work: impl FnMut() -> Result<u32, Failure>,
    ) -> Result<Energy, Failure> {
        const PROCESSOR_CLOCK: u32 = 1;
        const MEMORY_CLOCK: u32 = 2;
        let mut time_ms_while = |goes_on: &dyn Fn() -> bool| {
            let (start, mut calls) = (Instant::now(), work()?);
            while goes_on() {
                calls += work()?;
            }
            Ok::<_, Failure>(start.elapsed().as_secs_f64() * 1e3 / f64::from(calls))
        };
        let settled = Instant::now() + SETTLING;
        time_ms_while(&|| Instant::now() < settled)?;
        let (time_ms, power) = thread::scope(|scope| {
            let watcher = scope.spawn(|| power(self, Instant::now()));
            (time_ms_while(&|| !watcher.is_finished()), watcher.join().expect("reading sensors does not panic"))
        });
        let (time_ms, (watts, uncertainty)) = (time_ms?, power?);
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

/// Watts by the counter, and their uncertainty: the distance to the mean reading of power, combined with twice the
/// readings' standard deviation. Readings are moving averages, so their number does not narrow that.
fn power(card: &impl Sensors, start: Instant) -> Result<(f64, f64), Failure> {
    let silent = || does_not_fit("NVML does not tell this card's energy and power");
    let (first, mut end, mut readings) = (card.millijoules().ok_or_else(silent)?, start, Vec::new());
    for step in 1..=STEPS {
        readings.push(f64::from(card.milliwatts().ok_or_else(silent)?) / 1e3);
        end = card.sleep_until(start + step * STEP);
    }
    let joules = card.millijoules().ok_or_else(silent)?.saturating_sub(first) as f64 / 1e3;
    let watts = joules / (end - start).as_secs_f64();

    let mean = readings.iter().sum::<f64>() / f64::from(STEPS);
    if (watts - mean).abs() >= TOLERANCE * mean {
        return Err(does_not_fit("the card's energy counter disagrees with its readings of power"));
    }
    let variance = readings.iter().map(|reading| (reading - mean).powi(2)).sum::<f64>() / f64::from(STEPS - 1);
    Ok((watts, (watts - mean).hypot(2.0 * variance.sqrt()).min(watts)))
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    /// It draws 300 W, by a clock of its own.
    struct Simulated {
        start: Instant,
        ms: Cell<u64>,
        reads: Cell<u64>,
        /// By each read of the counter.
        lost_ms: u64,
        /// Readings of power are this much too high and too low in turns.
        wobble_watts: u32,
    }

    impl Sensors for Simulated {
        fn millijoules(&self) -> Option<u64> {
            let earlier_reads = self.reads.replace(self.reads.get() + 1);
            Some(1_000_000 + 300 * (self.ms.get() / 100 * 100).saturating_sub(earlier_reads * self.lost_ms))
        }

        fn milliwatts(&self) -> Option<u32> {
            let is_high = self.ms.get().is_multiple_of(200);
            Some(1000 * if is_high { 300 + self.wobble_watts } else { 300 - self.wobble_watts })
        }

        fn sleep_until(&self, time: Instant) -> Instant {
            self.ms.set((time - self.start).as_millis() as u64);
            time
        }
    }

    fn measured(lost_ms: u64, wobble_watts: u32) -> Result<[f64; 2], Failure> {
        let card = Simulated { start: Instant::now(), ms: Cell::new(0), reads: Cell::new(0), lost_ms, wobble_watts };
        power(&card, card.start).map(|(watts, uncertainty)| [watts, uncertainty].map(f64::round))
    }

    #[test]
    fn a_steady_card_is_read_exactly_and_an_unsteady_one_widens_its_interval() {
        assert_eq!([measured(0, 0).unwrap(), measured(0, 10).unwrap()], [[300.0, 0.0], [300.0, 20.0]]);
    }

    #[test]
    fn a_counter_that_loses_energy_at_each_read_stays_within_its_interval() {
        assert_eq!(measured(10, 0).unwrap(), [299.0, 1.0]);
    }

    #[test]
    fn a_counter_that_disagrees_with_the_power_gives_no_figure() {
        for lost_ms in [300, 3000] {
            assert!(measured(lost_ms, 0).unwrap_err().detail.contains("disagrees"));
        }
    }
}
