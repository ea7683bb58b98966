use gemmcrowd_core::Problem;

use super::*;

fn problems_in(text: &str, row_major: bool) -> Result<Vec<String>, Invalid> {
    let rows = read(text, row_major)?.rows;
    Ok(rows.iter().flat_map(|fields| fields.combinations(&Problem::COMMON)).map(|it| it.to_string()).collect())
}

#[track_caller]
fn assert_gives(text: &str, expected: &[&str]) {
    assert_eq!(problems_in(text, false).unwrap_or_else(|error| vec![error.0]), expected, "{text}");
}

#[test]
fn weights_of_another_type_are_a_in_a_column_major_row_and_b_in_a_row_major_one() {
    let read = |row| problems_in(&format!("m,n,k,trans,layout,a_type,b_type,c_type\n8,1,32,{row}"), false);
    assert_eq!(read("tn,column,f16_r,f32_r,f32_r").unwrap(), ["HSGEMM 8x1x32 tn"]);
    assert_eq!(read("nt,row,f32_r,q4_0,f32_r").unwrap(), ["Q4GEMM 1x8x32 tn"]);
    for row in ["tn,column,f32_r,f16_r,f32_r", "tn,column,f16_r,f16_r,f32_r", "nt,row,bf16_r,f32_r,f32_r"] {
        assert!(read(row).unwrap_err().0.contains("a problem has one value for both"), "{row}");
    }
}

#[test]
fn a_table_gives_the_same_problems_however_it_is_saved() {
    for text in [
        "m\tn\tk\ttrans\tbatch\tfrom\n2048\t16\t512\ttn\t1\ta, b\n8\t8\t8\tnn\t36\tc",
        "My shapes\r\n\r\nK;N;M;Trans;Batch\r\n512;16;2.048;TN;\r\n;;;;\r\n8,0;8;8;NN;36\r\n",
        "\"m\", \"n\", k, transA, transB, batch\n\"2,048\", 16, 512.0, T, N, 1\n# small\n8, 8, 8, , , 36",
        "| m | n | k | trans | batch |\n|--:|---|---|---|---|\n| 2K | 16 | 512 | tn | 1 |\n| 8 | 8 | 8 | nn | 36 |",
        "   m   n    k trans batch\n2048  16  512    tn     1 # first\nm n k batch\n8 8 8 36",
        "M,N,K,A Transpose,B Transpose,Batch\r2.048E+03,1.60E+01,512,TRUE,FALSE,1\r8e0,8,8,0.0,0,36",
        "from,m,n,k,trans,batch\n\"two\n\"\"lines\"\"\",2048,16,512,tn,1\n5\" disk,8,8,8,nn,36",
        "# the m n k of my model\n# m n k trans batch from\n2048 16 512 tn 1 the first\n# by m n k\n8 8 8 nn 36 by m n k",
        ",B,M (rows),N,K,layout,type\n0,1,2048,16,512,TN,attention\n1,36,8,8,8,NN,torch.float32",
    ] {
        assert_gives(text, &["SGEMM 2048x16x512 tn", "SGEMM 8x8x8 nn, batch 36"]);
    }
}

#[test]
fn a_row_may_name_its_precision_and_a_range() {
    assert_gives("m,n,k,precision\n8,1:2:1,1e6,fp16", &["HGEMM 8x1x1000000 nn", "HGEMM 8x2x1000000 nn"]);
}

#[test]
fn types_are_read_as_the_usual_tools_name_them() {
    for (routine, names) in [
        ("HGEMM", &["torch.float16", "torch.half", "c10::Half", "f16_r", "CUDA_R_16F"][..]),
        ("DGEMM", &["torch.double", "np.float64", "f64_r", "HIP_R_64F", "64.0"]),
        ("CGEMM", &["torch.cfloat", "torch.complex64", "f32_c", "cf32"]),
        ("ZGEMM", &["torch.cdouble", "f64_c", "CUDA_C_64F"]),
    ] {
        for name in names {
            assert_gives(&format!("m,n,k,dtype\n1,2,3,{name}"), &[&format!("{routine} 1x2x3 nn")]);
        }
    }
}

#[test]
fn hipblaslts_output_is_read_between_its_messages() {
    let run = |number, row| {
        format!(
            "with 16.0 GB memory, max. SCLK 2100 MHz, max. MCLK 1300 MHz\nIs supported 2 / Total solutions: 2\n\
             [{number}]:transA,transB,grouped_gemm,batch_count,m,n,k,alpha,lda,a_type,d_type,compute_type,us\n    {row}\n\
             \x20   --Solution index: 7\n"
        )
    };
    let rows = ["T,N,0,5,10,20,30,1,30,f16_r,f16_r,f32_r,9", "T,N,0,5,10,20,30,2,32,f16_r,f16_r,f32_r,8"];
    let text = run(0, rows[0]) + &run(1, rows[1]) + &run(0, "N,C,0,1,10,20,30,1,10,f64_c,f64_c,f64_c,7");
    assert_gives(&text, &["HGEMM 10x20x30 tn, batch 5", "ZGEMM 10x20x30 nc"]);
}

#[test]
fn deepbenchs_output_is_read() {
    let text = "Running training benchmark\n-----\n  m   n   k  a_t  b_t  precision  time (usec)\n\
                10  20  30  1  0  half  4\n10  20  30  0  1  half  5\n10  20  30  0  1  half  6";
    assert_gives(text, &["HGEMM 10x20x30 tn", "HGEMM 10x20x30 nt"]);
}

#[test]
fn cutlass_gives_transposes_by_the_layouts_of_its_matrices() {
    let text = "Problem,Provider,Operation,m,n,k,A,B,C,D,alpha,batch_count,accum,cta_m,stages,Runtime,GFLOPs\n\
                1,CUTLASS,one,10,20,30,f16:row,f16:column,f16:column,f16:column,1,2,f32,64,2,0.5,7\n\
                1,CUTLASS,two,10,20,30,f16:row,f16:column,void:column,f16:column,1,2,f16,128,3,0.4,8\n\
                2,CUTLASS,three,10,20,30,f64:row,f64:column,f64:row,f64:row,1,1,f64,64,2,0.5,7";
    assert_gives(text, &["HGEMM 10x20x30 tn, batch 2", "DGEMM 20x10x30 tn"]);
}

#[test]
fn a_row_that_states_its_layout_comes_back_in_the_one_that_was_asked_for() {
    let text = "m;n;k;layout;transA;transB\n1;2;3;101;111;112\n4;5;6;102;111;112";
    assert_gives(text, &["SGEMM 2x1x3 tn", "SGEMM 4x5x6 nt"]);
    assert_eq!(problems_in(text, true).unwrap(), ["SGEMM 1x2x3 nt", "SGEMM 5x4x6 tn"]);
    assert_eq!(problems_in("m,n,k,layout\n1,2,3,row", true).unwrap(), ["SGEMM 1x2x3 nn"]);
}

#[test]
fn logged_calls_are_read_and_those_of_other_routines_counted() {
    let text = "step 1 ./rocblas-bench -f gemm -r f64_r --transposeA T --transposeB N -m 1 -n 2 -k 3 --alpha -1\n\
        transA,transB,M,N,K,alpha,us\nT,N,1,2,3,-1,7\n\
        ./rocblas-bench -f gemv -r f32_r --transposeA N -m 9 -n 9\n\
        # ./rocblas-bench -f gemm -m 9 -n 9 -k 9\n\
        hipblaslt-bench -m 4 -n 5 \\\n  -k 6 --bias_vector --transB T --batch_count=7 --bias_type f32_r\n\
        - { rocblas_function: \"rocblas_cgemm_batched\", transA: 'C', transB: 'N', M: 7, N: 8, K: 9, batch_count: 2 }";
    assert_gives(text, &["DGEMM 1x2x3 tn", "HGEMM 4x5x6 nt, batch 7", "CGEMM 7x8x9 cn, batch 2"]);
    assert!(read(text, false).unwrap().summary().ends_with("left out: 1."));
}

#[test]
fn the_summary_names_the_columns_that_were_used_and_ignored() {
    let summary = |text| read(text, false).unwrap().summary();
    assert_eq!(summary("layer,B,m,n,k,heads\u{1b}\nq,1,2,3,4,5"), "Columns used: B, m, n, k. Ignored: layer, heads.");
    assert_eq!(summary("m n k\n1 2 3"), "Columns used: m, n, k. Ignored: none.");
}

#[test]
fn rows_may_differ_in_timings_labels_and_leading_dimensions() {
    let text = "layer,m,n,k,lda,Time (ms),TFLOP/s,Triton\nq,1,2,3,4,5,6,7.5\nv,1,2,3,8,9,10,11.5";
    assert_gives(text, &["SGEMM 1x2x3 nn"]);
}

#[test]
fn what_is_wrong_or_ambiguous_is_named_with_its_line() {
    for (text, message) in [
        ("1,2,3", "no line names"),
        ("m,n,k\n", "no rows"),
        ("rocblas-bench -f axpy -n 8", "none of its calls"),
        ("rocblas-bench -f gemm -m 8 -n 8", "line 1: k is missing"),
        ("m,n,k\n1,2,3\n1,2", "line 3: k is missing"),
        ("m,n,k\n1,2,3\n4;5;6", "line 3: m is \"4;5;6\""),
        ("m,n,k\n1,024,2,3", "more cells"),
        ("m;n;k\n1;64;64;64", "more cells"),
        ("layer m n k\nconv 1 64 64 64", "5 words, and its header 4"),
        ("layer name m n k time\nconv 64 64 64 7", "5 words, and its header 6"),
        ("m,n,k\n1,2,3\n#REF!,2,3", "line 3: m is \"#REF!\""),
        ("m,n,k,from\n1,2,3,\"a\n4,5,6,b", "line 2: a quote opens"),
        ("m,n,k,m\n1,2,3,4", "m is \"1\" but m is \"4\""),
        ("m,n,k\n4321.125,2,3", "not a whole number"),
        ("m;n;k\n64.000;2;3", "decimals or thousands"),
        ("m;n;k\n0;2;3", "not a size"),
        (
            "m,n,k,heads\n1,2,3,8\n1,2,3,12",
            "lines 2 and 3 give the same problem, but differ in the unknown column \"heads\"",
        ),
        ("m,n,k,dtype\n1,2,3,torch.int8", "dtype is \"torch.int8\", not a type"),
        ("m,n,k,type\n1,2,3,int8", "type is \"int8\", not a type"),
        ("m,n,k,a_type,c_type\n1,2,3,f32_r,f64_r", "a_type is \"f32_r\" but c_type is \"f64_r\""),
        ("m,n,k,elements\n1,2,3,fp16", "\"elements\" seems to give a type"),
        ("m,n,k,model_dtype\n1,2,3,h", "\"model_dtype\" seems to give a type"),
        ("m,n,k,lhs_transposed\n1,2,3,1", "\"lhs_transposed\" seems to give a transpose"),
        ("m,n,k,variant\n1,2,3,NT", "\"variant\" seems to give a transpose"),
        ("m,n,k,storage\n1,2,3,RowMajor", "\"storage\" seems to give a layout"),
        ("m,n,k,transA\n1,2,3,maybe", "transA is \"maybe\", not n, t or c"),
        ("m,n,k,layout\n1,2,3,row", "pass --layout row"),
        (&("m,n,k\n".to_owned() + &"1:10000:1,1,1\n".repeat(101)), "more than 1000000 rows"),
    ] {
        let error = problems_in(text, false).expect_err(text).0;
        assert!(error.contains(message), "{text}: {error}");
    }
}

#[test]
fn the_calls_of_a_problem_are_summed_and_a_row_without_a_count_is_one_call() {
    let log = "m\tn\tk\n8\t8\t8\nm\tn\tk\tcalls\n8\t8\t8\t40    \n9\t9\t9\t2     \n8\t8\t8\t1     \n";
    assert_eq!(read(log, false).unwrap().calls, [42, 2]);
    assert!(read("m,n,k,calls\n8,8,8,often\n", false).unwrap_err().0.contains("often"));
}
