//! Invented device records and the problems to put to them.

use gemmcrowd_core::{Config, DeviceKind, DeviceRecord, Precision, Problem, Transpose, Transposes};
use gemmcrowd_kernels::defaults;

const MOST: u32 = gemmcrowd_core::limits::DIMENSION;

pub(crate) const SIZES: [[u32; 3]; 14] = [
    [1, 1, 1],
    [1, 1, MOST],
    [MOST, 1, 1],
    [1, MOST, 1],
    [3, 2, 5000],
    [7, 5, 3],
    [33, 65, 17],
    [64, 64, 65_536],
    [4096, 4096, 1],
    [4096, 64, 4096],
    [1, 4096, 4096],
    [1000, 1000, 1000],
    [4097, 4097, 4097],
    [8192, 8192, 8192],
];

fn gpu(vendor: &str, name: &str, compute_units: u32, local_kib: u64, max_work_group_size: u32) -> DeviceRecord {
    DeviceRecord {
        name: name.into(),
        vendor: vendor.into(),
        kind: DeviceKind::Gpu,
        architecture: None,
        platform: "Invented".into(),
        driver: "1.0".into(),
        opencl_version: "OpenCL 1.2".into(),
        compute_units,
        clock_mhz: 1500,
        memory_bytes: 16 << 30,
        max_allocation_bytes: 4 << 30,
        local_memory_bytes: local_kib << 10,
        max_work_group_size,
        wave_width: None,
        vector_width: 1,
        double_precision: true,
        unified_memory: false,
        ..DeviceRecord::default()
    }
}

pub(crate) fn nvidia(capability: &str) -> DeviceRecord {
    let card = gpu("NVIDIA Corporation", &format!("NVIDIA {capability}"), 108, 48, 1024);
    DeviceRecord { architecture: Some(format!("SM{capability}")), wave_width: Some(32), ..card }
}

/// Only the name tells whether a card of compute capability 7.5 has tensor cores.
pub(crate) fn turing(name: &str) -> DeviceRecord {
    DeviceRecord { name: format!("NVIDIA GeForce {name}"), ..nvidia("7.5") }
}

pub(crate) fn amd(wave: u32) -> DeviceRecord {
    let card = gpu("Advanced Micro Devices, Inc.", &format!("Radeon {wave} wide"), 60, 64, 256);
    DeviceRecord { wave_width: Some(wave), ..card }
}

/// As ROCm describes it.
pub(crate) fn radeon(chip: &str) -> DeviceRecord {
    let card = amd(if chip.len() == "gfx1030".len() { 32 } else { 64 });
    let platform = "AMD Accelerated Parallel Processing".into();
    DeviceRecord { name: format!("Radeon {chip}"), architecture: Some(chip.into()), platform, ..card }
}

pub(crate) fn intel(chip: &str, execution_units: u32) -> DeviceRecord {
    let card = gpu("Intel(R) Corporation", &format!("Intel(R) Graphics {chip}"), execution_units, 64, 256);
    DeviceRecord { platform: "Intel(R) OpenCL Graphics".into(), ..card }
}

/// One of Intel's GPUs with matrix units, as NEO describes it.
pub(crate) fn with_xmx(chip: &str, sub_group_sizes: &[u32]) -> DeviceRecord {
    let extensions =
        ["cl_intel_subgroups", "cl_intel_required_subgroup_size", "cl_intel_subgroup_matrix_multiply_accumulate"];
    DeviceRecord {
        extensions: extensions.map(String::from).into(),
        sub_group_sizes: sub_group_sizes.into(),
        ..intel(chip, 512)
    }
}

pub(crate) fn cpu(lanes: u32) -> DeviceRecord {
    let chip = gpu("GenuineIntel", &format!("CPU of {lanes} lanes"), 8, 256, 4096);
    DeviceRecord { kind: DeviceKind::Cpu, vector_width: lanes, ..chip }
}

/// One of each kind of device that a family is written for.
pub(crate) fn usual() -> Vec<DeviceRecord> {
    vec![radeon("gfx1100"), cpu(8), nvidia("9.0"), with_xmx("dg2", &[8, 16, 32])]
}

pub(crate) fn all() -> Vec<DeviceRecord> {
    let small = |device| DeviceRecord {
        double_precision: false,
        memory_bytes: 2 << 30,
        max_allocation_bytes: 256 << 20,
        ..device
    };
    let mut all = vec![
        amd(64),
        amd(32),
        radeon("gfx1200"),
        turing("RTX 2070"),
        with_xmx("dg2", &[8, 16, 32]),
        gpu("Intel(R) Corporation", "Intel(R) UHD Graphics", 24, 64, 256),
        small(gpu("Apple", "Apple M1", 8, 32, 256)),
        small(gpu("ARM", "Mali-G52", 2, 32, 384)),
        small(gpu("QUALCOMM", "Adreno(TM)", 2, 32, 1024)),
        // The least that OpenCL's embedded profile allows.
        small(gpu("Nobody", "Embedded", 1, 1, 1)),
        small(gpu("Nobody", "Cramped", 1, 4, 32)),
        DeviceRecord { max_work_group_size: 1, local_memory_bytes: 32 << 10, compute_units: 1, ..cpu(4) },
    ];
    all.extend(["7.5", "8.0", "8.6", "9.0"].map(nvidia));
    all.extend([4, 8, 16].map(cpu));
    all
}

/// m, n, k and the batch.
const BATCHES: [[u32; 4]; 4] = [[1, 1, 1, 1 << 20], [7, 5, 3, 1001], [100, 384, 384, 36], [513, 3, 4097, 2]];

/// Every size and batch in every precision, with the transposes taking turns.
pub(crate) fn problems() -> impl Iterator<Item = Problem> {
    let pairs = Transpose::ALL.iter().flat_map(|&a| Transpose::ALL.iter().map(move |&b| Transposes { a, b }));
    let shapes = SIZES.into_iter().map(|[m, n, k]| [m, n, k, 1]).chain(BATCHES);
    let cases = shapes.flat_map(|shape| Precision::ALL.map(|precision| (precision, shape)));
    cases.zip(pairs.cycle()).map(|((precision, [m, n, k, batch]), trans)| {
        Problem::new(precision, [m, n, k], trans).with_batch(batch).in_whole_blocks()
    })
}

pub(crate) fn problem(precision: Precision, size: [u32; 3], trans: &str) -> Problem {
    Problem::new(precision, size, trans.parse().unwrap())
}

pub(crate) fn default(device: &DeviceRecord, problem: &Problem) -> Config {
    defaults(device, problem).into_iter().next().unwrap_or_else(|| panic!("no default for {problem} on {device:?}"))
}
