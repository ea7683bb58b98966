//! Whether the computer runs on its battery, which lowers its clocks.

use std::time::Duration;

use crate::{
    interrupt::{Interrupted, Stop},
    terminal::note,
};

#[cfg(any(windows, target_os = "macos"))]
pub(crate) fn on_battery() -> bool {
    let batteries = starship_battery::Manager::new().and_then(|manager| manager.batteries());
    batteries.into_iter().flatten().flatten().any(|battery| battery.state() == starship_battery::State::Discharging)
}

/// Read directly, as the library does not build for Android.
#[cfg(not(any(windows, target_os = "macos")))]
pub(crate) fn on_battery() -> bool {
    let supplies = std::fs::read_dir("/sys/class/power_supply").into_iter().flatten().flatten();
    supplies.map(|supply| supply.path()).any(|supply| {
        let says = |file, value| std::fs::read_to_string(supply.join(file)).is_ok_and(|text| text.trim() == value);
        // A wireless mouse has a battery too.
        says("type", "Battery") && says("status", "Discharging") && !says("scope", "Device")
    })
}

pub(crate) fn wait_for_mains() -> Result<(), Interrupted> {
    pause_while(on_battery, Duration::from_secs(5))
}

fn pause_while(mut on_battery: impl FnMut() -> bool, interval: Duration) -> Result<(), Interrupted> {
    if on_battery() {
        note("Pausing until this computer is plugged in. Ctrl-C stops.");
        while on_battery() {
            Stop::default().sleep(interval)?;
        }
        note("Going on.");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_lasts_until_the_mains_are_back() {
        let mut readings = [true, true, true, false, true].into_iter();
        pause_while(|| readings.next().unwrap(), Duration::ZERO).unwrap();
        assert_eq!(readings.len(), 1);
    }
}
