//! C code that makes CLBlast run one configuration.

use std::collections::BTreeMap;

use gemmcrowd_core::{Config, Invalid, Precision};

use crate::clblast::{Kernel, Parameters, precision_code};

pub const CALL_FILE: &str = "override.c";

/// CLBlast's name for the kernel that takes exactly these parameters.
pub fn kernel_name(parameters: &BTreeMap<String, u32>) -> Option<&'static str> {
    Kernel::of(parameters).map(|kernel| if kernel == Kernel::Direct { "XgemmDirect" } else { "Xgemm" })
}

/// What to pass to `CLBlastOverrideParameters`: a kernel's parameters, then those that make CLBlast choose it.
pub fn overrides(config: &Config) -> [(&'static str, BTreeMap<String, u32>); 2] {
    // CLBlast runs XgemmDirect below the cube of this size, and Xgemm from there on. The cube must fit in 64 bits.
    let (kernel, min_indirect_size) = match Kernel::of(&config.parameters) {
        Some(Kernel::Direct) => ("XgemmDirect", 1 << 20),
        _ => ("Xgemm", 0),
    };
    [
        (kernel, config.parameters.clone()),
        ("GemmRoutine", [("XGEMM_MIN_INDIRECT_SIZE".into(), min_indirect_size)].into()),
    ]
}

/// A block to paste where `device` is a `cl_device_id`. `config` is of the family `clblast`.
pub fn override_call(config: &Config, precision: Precision) -> Result<String, Invalid> {
    let [(kernel, parameters), (routine, choice)] = overrides(config);
    let (_, precision) = precision_code(precision)?;
    let block = |name: &str, parameters: &Parameters| {
        let names: Vec<_> = parameters.keys().map(|name| format!("{name:?}")).collect();
        let values: Vec<_> = parameters.values().map(u32::to_string).collect();
        format!(
            "{{\n    const char *names[] = {{{}}};\n    const size_t values[] = {{{}}};\n    \
             CLBlastOverrideParameters(device, \"{name}\", CLBlastPrecision{precision}, {}, names, values);\n}}\n",
            names.join(", "),
            values.join(", "),
            parameters.len()
        )
    };
    Ok(format!(
        "/* Needs <clblast_c.h> and a cl_device_id named device. It holds until the process ends. */\n{}\
         /* Makes CLBlast choose {kernel} at every size. */\n{}",
        block(kernel, &parameters),
        block(routine, &choice)
    ))
}
