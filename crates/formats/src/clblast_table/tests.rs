use super::*;

fn single(text: &str) -> Vec<LibraryTime> {
    read(text, Some(Precision::S)).unwrap()
}

#[test]
fn row_major_swaps_the_operands() {
    let times = single("m;n;k;layout;transA;transB;ms_1\n1K;64;8;101;111;112;2.50\n1K;64;8;102;111;112;2.50");
    let problems: Vec<_> = times.iter().map(|time| (time.problem.size(), time.problem.trans.to_string())).collect();
    assert_eq!(problems, [([64, 1024, 8], "tn".to_owned()), ([1024, 64, 8], "nt".to_owned())]);
}

#[test]
fn pasted_tables_keep_their_own_columns_and_precision() {
    let text = "* Options given/available:\r\n  -precision 64 (double)\r\n\r\n  | <-- CLBlast --> |\r\n\
        m; n; k; ms_1; ms_4;\r\n[DEBUG] 1; 2\r\n8; 8; 8; 1.00; 2.00;\r\n\
        k;n;m;min_ms_3;mean_3\r\n8;8;8;3.000;9.000\r\n";
    let found: Vec<_> = single(text).iter().map(|time| (time.problem.precision, time.library, time.time_ms)).collect();
    assert_eq!(found, [(Precision::D, "CLBlast", 1.0), (Precision::D, "cuBLAS", 2.0), (Precision::S, "CPU BLAS", 3.0)]);
}

#[test]
fn a_rate_restores_the_digits_that_ms_lacks() {
    for (table, precision, expected) in [
        ("m;n;k;ms_1;GFLOPS_1\n256;256;256;0.01;2392.1", Precision::S, 0.014),
        ("m;n;k;ms_1;GFLOPS_1\n256;256;256;0.00;8372.2", Precision::S, 0.004),
        ("m;n;k;ms_1;GFLOPS_1\n256;256;256;1.00E-02;2.3921E+03", Precision::S, 0.014),
        ("m;n;k;GFLOPS_1\n256;256;256;9577.6", Precision::C, 0.014),
        // Older clients count 2mnk for complex elements too.
        ("m;n;k;ms_1;GFLOPS_1\n256;256;256;0.02;1398.1", Precision::C, 0.024),
        ("m;n;k;ms_1;GFLOPS_1\n256;256;256;123.45;0.3", Precision::S, 123.45),
    ] {
        let time_ms = read(table, Some(precision)).unwrap()[0].time_ms;
        assert!((time_ms / expected - 1.0).abs() < 1e-4, "{table}: {time_ms}");
    }
}

#[test]
fn a_spreadsheet_changes_nothing() {
    let plain = single("m;n;k;ms_1\n8;8;8;1.50");
    for text in [
        "m\tn\tk\tms_1\r8\t8\t8\t1.50",
        "Sizes m, n, k\n\"m\",n,k,ms_1\n,,,\n8,8,8,1.5",
        "m;n;k;ms_1;ms_2\n8;8;8;1.50;",
    ] {
        assert_eq!(single(text), plain, "{text}");
    }
}

#[test]
fn refusals_name_the_line() {
    assert!(read("\nm;n;k;ms_1\n8;8;8;1.0", None).unwrap_err().0.starts_with("line 2: the table does not name"));
    for (text, expected) in [
        ("m;n;ms_1\n8;8;1.0", "line 1: the table has no column k"),
        ("m;n;k;ms_1\n8;8;8", "line 2: the row has 3 cells"),
        ("m;n;k;ms_1\n8;x;8;1.0", "line 2: n is \"x\""),
        ("m;n;k;ms_1\n8;8;8;nan", "line 2: ms_1 is \"nan\""),
        ("m;n;k;ms_1\n8;8;8;0.00", "line 2: the figures of CLBlast are zero"),
        ("m;n;k;alpha;ms_1\n8;8;8;2.00+0.50i;1.0", "line 2: alpha is complex"),
        ("hello", "no CLBlast table"),
    ] {
        let error = read(text, Some(Precision::S)).unwrap_err();
        assert!(error.0.starts_with(expected), "{error}");
    }
}
