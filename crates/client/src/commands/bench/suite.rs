//! The six panels by which GEMM libraries are usually compared.

use gemmcrowd_core::{DeviceRecord, Precision, Problem, Speeds, Transpose, Transposes};
use gemmcrowd_kernels::rough_seconds;

use crate::terminal::note;

/// Each of a case's two dozen calls may take about this long.
const LONGEST_CALL_SECONDS: f64 = 0.5;

fn panels(precision: Precision) -> [(&'static str, Vec<Problem>); 6] {
    let squares = |sizes: &mut dyn Iterator<Item = u32>| {
        sizes.map(|size| Problem::new(precision, [size; 3], Transposes::NN).in_whole_blocks()).collect()
    };
    // A row-major problem is a column-major one with the operands swapped, so for squares these four are all eight.
    let transposes = [Transpose::N, Transpose::T]
        .into_iter()
        .flat_map(|a| [Transpose::N, Transpose::T].map(|b| Transposes { a, b }));
    [
        ("Multiples of 128", squares(&mut (1..=20).map(|step| 128 * step))),
        ("Multiples of 129", squares(&mut (1..=20).map(|step| 129 * step))),
        ("Around 512", squares(&mut (504..=520))),
        ("Around 2048", squares(&mut (2040..=2056))),
        (
            "Layouts and transposes",
            transposes
                .map(|trans| Problem::new(precision, [1024; 3], trans))
                .filter(|it| it.validate().is_ok())
                .collect(),
        ),
        ("Powers of two", squares(&mut (3..=12).map(|power| 1 << power))),
    ]
}

/// Each problem with its panel. Those that the device cannot run briefly are left out, with a note.
pub(super) fn problems(
    device: &DeviceRecord,
    speeds: &Speeds,
    precisions: &[Precision],
) -> Vec<(Option<&'static str>, Problem)> {
    let mut kept = Vec::new();
    for (panel, problems) in precisions.iter().flat_map(|&precision| panels(precision)) {
        let suits = |problem: &Problem| {
            device.can_run(problem).is_ok() && rough_seconds(device, speeds, problem) <= LONGEST_CALL_SECONDS
        };
        let (suited, left_out): (Vec<_>, Vec<_>) = problems.into_iter().partition(suits);
        if let Some(first) = left_out.first() {
            let sizes: Vec<_> = left_out.iter().map(|problem| problem.m.to_string()).collect();
            note(format!(
                "{} {panel}: leaving out {}, as too slow or too large here.",
                first.precision.routine(),
                sizes.join(", ")
            ));
        }
        kept.extend(suited.into_iter().map(|problem| (Some(panel), problem)));
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_device_keeps_the_small_end_of_each_panel() {
        let device = |compute_units: u32| -> DeviceRecord {
            let record = serde_json::json!({
                "name": "Card", "vendor": "AMD", "type": "gpu", "platform": "", "driver": "", "opencl_version": "",
                "compute_units": compute_units, "clock_mhz": 500, "memory_bytes": 1_u64 << 33, "max_allocation_bytes": 1 << 30,
                "local_memory_bytes": 32_768, "max_work_group_size": 256, "vector_width": 1, "double_precision": true, "unified_memory": false,
            });
            serde_json::from_value(record).unwrap()
        };
        assert_eq!(problems(&device(64), &Speeds::default(), &[Precision::S]).len(), 88);
        let slow = problems(&device(1), &Speeds::default(), &[Precision::S]);
        assert_eq!(slow.iter().map(|(_, problem)| problem.m).max(), Some(1548));
        assert_eq!(slow.chunk_by(|one, other| one.0 == other.0).count(), 5);
    }
}
