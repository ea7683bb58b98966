//! The makers' own compilers, for GPUs that are not here.

use std::{fs, path::Path, process::Command};

use gemmcrowd_kernels::Program;
use gemmcrowd_testbed::run;

/// What a compiler made of a program's kernel `gemm`.
#[derive(Debug)]
pub(crate) struct Compiled {
    pub assembly: String,
    pub spills: bool,
    /// Waves that one SIMD has room for, by registers and by local memory. Only AMD's compiler tells.
    pub waves: Option<u32>,
}

/// The number after the first `label`.
fn figure(text: &str, label: &str) -> u32 {
    let (_, rest) = text.split_once(label).unwrap_or_else(|| panic!("no {label} in {text}"));
    rest.split_whitespace().next().unwrap().parse().unwrap()
}

pub(crate) fn for_amd(chip: &str, program: &Program) -> Compiled {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("kernel.cl"), &program.source).unwrap();
    let installed = run(Command::new("dpkg").args(["-L", "rocm-device-libs"]));
    let bitcode = Path::new(installed.lines().find(|path| path.ends_with("/opencl.bc")).unwrap()).parent().unwrap();
    let is_rdna = chip.len() == "gfx1030".len();
    let wave = if is_rdna { "oclc_wavefrontsize64_off" } else { "oclc_wavefrontsize64_on" };
    // The libraries ask only for the generation, and may be older than the chip.
    let isa = if is_rdna { "oclc_isa_version_1030".to_owned() } else { chip.replace("gfx", "oclc_isa_version_") };
    let switches = ["oclc_daz_opt_off", "oclc_finite_only_off", "oclc_unsafe_math_off", "oclc_abi_version_400"];

    let mut clang = Command::new("clang-19");
    clang.args(["-x", "cl", "-cl-std=CL1.2", "-O3", "-target", "amdgcn-amd-amdhsa", &format!("-mcpu={chip}")]);
    clang.args(["-mcode-object-version=4", "-nogpulib", "-w", "-S", "kernel.cl", "-o", "-"]);
    for library in ["opencl", "ocml", "ockl", "oclc_correctly_rounded_sqrt_off", wave, &isa].iter().chain(&switches) {
        clang.args(["-Xclang", "-mlink-builtin-bitcode", "-Xclang"]).arg(bitcode.join(format!("{library}.bc")));
    }
    let all = run(clang.args(program.options.split(' ')).current_dir(&folder));
    let (_, assembly) = all.split_once("\ngemm:").expect("there is a kernel named gemm");
    Compiled {
        spills: figure(assembly, "; ScratchSize:") > 0,
        waves: Some(figure(assembly, "; Occupancy:")),
        assembly: assembly.to_owned(),
    }
}

pub(crate) fn for_intel(chip: &str, program: &Program) -> Compiled {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("kernel.cl"), &program.source).unwrap();
    let mut ocloc = Command::new("ocloc");
    ocloc.args(["compile", "-file", "kernel.cl", "-device", chip, "-options", &program.options]).current_dir(&folder);
    run(ocloc.env("IGC_ShaderDumpEnable", "1").env("IGC_DumpToCurrentDir", "1"));
    let files = fs::read_dir(&folder).unwrap().map(|file| file.unwrap().path());
    let listings = files.filter(|path| path.extension().is_some_and(|end| end == "asm"));
    // A kernel that spills is compiled again with other settings, and the last try is the one that is kept.
    let mut tries: Vec<_> = listings.map(|path| (fs::read_to_string(&path).unwrap(), path)).collect();
    tries.retain(|(listing, _)| listing.starts_with("//.kernel gemm"));
    tries.sort_by_key(|(_, path)| fs::metadata(path).unwrap().modified().unwrap());
    let (assembly, _) = tries.pop().expect("there is a kernel named gemm");
    Compiled {
        spills: assembly.contains("//.spill size") || assembly.contains("//.private memory size"),
        waves: None,
        assembly,
    }
}
