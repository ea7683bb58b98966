//! Writes a recipe's launches as C.

use gemmcrowd_core::{Precision, Problem, limits};

use crate::plan::{
    expr::Expr,
    program::Build,
    recipe::{Recipe, Slot, Step, along_k},
    schedule::BufferName,
};

pub(super) fn generate(recipe: &Recipe, problem: &Problem, prefix: &str) -> String {
    let scale = Step::scale();
    let kernels: Vec<_> = [&scale].into_iter().chain(&recipe.steps).map(|step| format!("{:?}", step.kernel)).collect();
    let reserve = |(name, bytes): &(BufferName, Expr)| {
        format!("    GEMM_TRY(gemm_reserve(state, {}, {bytes:#}));", scratch_index(*name))
    };
    let steps = recipe.steps.iter().enumerate().map(|(index, step)| {
        let condition = step.when.as_ref().map_or(String::new(), |when| format!("if ({when} != 0) "));
        format!("    {condition}{{\n{}\n    }}", launch(step, index + 1))
    });
    let declare = |(name, value): &(&str, Expr)| format!("    const size_t {name} = {value};");
    let launches: Vec<_> =
        recipe.named.iter().map(declare).chain(recipe.scratch.iter().map(reserve)).chain(steps).collect();

    let (element, scalar) = match problem.precision {
        Precision::H => ("cl_half", "cl_float"),
        Precision::S => ("cl_float", "cl_float"),
        Precision::D => ("cl_double", "cl_double"),
        Precision::C => ("cl_float2", "cl_float2"),
        Precision::Z => ("cl_double2", "cl_double2"),
    };
    let equals = |name: &str, value: u32| match problem.precision.is_complex() {
        true => format!("({name}.s[0] == {value} && {name}.s[1] == 0)"),
        false => format!("{name} == {value}"),
    };
    let [a_along_k, b_along_k] = along_k(problem.trans);

    let fields: [(&str, &str); 18] = [
        ("@BATCH_LIMIT@", &limits::BATCH.to_string()),
        ("@BATCHED_ELEMENTS@", &limits::BATCHED_ELEMENTS.to_string()),
        ("@ROUTINE@", &problem.precision.routine()),
        ("@PRECISION@", problem.precision.as_str()),
        ("@TRANS@", &problem.trans.to_string()),
        ("@LIMIT@", &limits::DIMENSION.to_string()),
        ("@ELEMENT@", element),
        ("@SCALAR@", scalar),
        ("@OPTIONS@", &recipe.program.options),
        ("@SM90A@", if recipe.program.build == Build::PtxSm90a { "1" } else { "0" }),
        ("@KERNEL_COUNT@", &kernels.len().to_string()),
        ("@KERNEL_NAMES@", &kernels.join(", ")),
        ("@A_SHAPE@", if a_along_k { "k, m" } else { "m, k" }),
        ("@B_SHAPE@", if b_along_k { "k, n" } else { "n, k" }),
        ("@ALPHA_IS_ZERO@", &equals("alpha", 0)),
        ("@BETA_IS_ONE@", &equals("beta", 1)),
        ("@SCALE@", &launch(&scale, 0)),
        ("@LAUNCHES@", &launches.join("\n")),
    ];
    let template = include_str!("../../export/gemm.h").to_owned();
    let text = fields.iter().fold(template, |text, (field, value)| text.replace(field, value));

    // The same header may be included twice, but another one with the same names must not pass for it.
    let fingerprint = text.bytes().fold(0_u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
    // The prefix may itself hold "gemm_", so the places are all marked before any is filled.
    let marked = text.replace("gemm_", "@PREFIX@_").replace(" gemm(", " @PREFIX@(").replace("GEMM_", "@MACRO@_");
    marked
        .replace("@FINGERPRINT@", &format!("{fingerprint}u"))
        .replace("@PREFIX@", prefix)
        .replace("@MACRO@", &prefix.to_uppercase())
}

fn launch(step: &Step, kernel: usize) -> String {
    let global: Vec<_> = step.groups.iter().map(|(count, size)| format!("{count} * {size}")).collect();
    let local: Vec<_> = step.groups.iter().map(|(_, size)| size.to_string()).collect();
    let set = |(index, slot): (usize, &Slot)| match slot {
        Slot::Int(value) => format!("GEMM_TRY(gemm_set_int(kernel, {index}, {value}));"),
        Slot::Scalar(name) => format!("GEMM_TRY(clSetKernelArg(kernel, {index}, sizeof {name}, &{name}));"),
        Slot::Buffer(name) => format!("GEMM_TRY(clSetKernelArg(kernel, {index}, sizeof(cl_mem), &{}));", buffer(*name)),
        Slot::List => format!("GEMM_TRY(clSetKernelArg(kernel, {index}, sizeof(cl_mem), &no_list));"),
        Slot::Either(when, then, otherwise) => format!(
            "GEMM_TRY(clSetKernelArg(kernel, {index}, sizeof(cl_mem), {when} != 0 ? &{} : &{}));",
            buffer(*then),
            buffer(*otherwise)
        ),
    };
    let head = [
        format!("const cl_kernel kernel = state->kernels[{kernel}]; /* {} */", step.kernel),
        format!("const size_t global[] = {{{}}}, local[] = {{{}}};", global.join(", "), local.join(", ")),
    ];
    let enqueue = format!(
        "GEMM_TRY(clEnqueueNDRangeKernel(queue, kernel, {}, NULL, global, local, 0, NULL, NULL));",
        global.len()
    );
    let lines = head.into_iter().chain(step.args.iter().enumerate().map(set)).chain([enqueue]);
    lines.map(|line| format!("        {line}")).collect::<Vec<_>>().join("\n")
}

fn scratch_index(name: BufferName) -> usize {
    name as usize - BufferName::PackedA as usize
}

fn buffer(name: BufferName) -> String {
    if name < BufferName::PackedA { name.to_string() } else { format!("state->scratch[{}]", scratch_index(name)) }
}
