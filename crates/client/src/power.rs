//! Whether the computer runs on its battery, which lowers its clocks.

use std::fs;

/// Known on Linux and Android. Elsewhere the answer is no.
pub(crate) fn on_battery() -> bool {
    let supplies = fs::read_dir("/sys/class/power_supply").into_iter().flatten().flatten();
    supplies.map(|supply| supply.path()).any(|supply| {
        let says = |file, value| fs::read_to_string(supply.join(file)).is_ok_and(|text| text.trim() == value);
        // A wireless mouse has a battery too.
        says("type", "Battery") && says("status", "Discharging") && !says("scope", "Device")
    })
}
