use gemmcrowd_core::Problem;

use super::*;

fn problems(text: &str) -> Result<Vec<String>, Invalid> {
    Ok(read(text)?.iter().flat_map(|fields| fields.combinations(&Problem::COMMON)).map(|it| it.to_string()).collect())
}

#[test]
fn a_table_gives_the_same_problems_however_it_is_saved() {
    for text in [
        "m\tn\tk\ttrans\tbatch\tfrom\n2048\t16\t512\ttn\t1\ta, b\n8\t8\t8\tnn\t36\tc",
        "My shapes\r\n\r\nK;N;M;Trans;Batch\r\n512;16;2.048;TN;\r\n;;;;\r\n8,0;8;8;NN;36\r\n",
        "\"m\", \"n\", k, transA, transB, batch\n\"2,048\", 16, 512.0, T, N, 1\n# small\n8, 8, 8, , , 36",
        "| m | n | k | trans | batch |\n|--:|---|---|---|---|\n| 2K | 16 | 512 | tn | 1 |\n| 8 | 8 | 8 | nn | 36 |",
        "   m   n    k trans batch\n2048  16  512    tn     1\nm n k batch\n8 8 8 36",
        "M,N,K,A Transpose,B Transpose,Batch\r2.048E+03,1.60E+01,512,TRUE,FALSE,1\r8e0,8,8,0,0,36",
        "from,m,n,k,trans,batch\n\"two\n\"\"lines\"\"\",2048,16,512,tn,1\n5\" disk,8,8,8,nn,36",
        "# the m n k of my model\n# m n k trans batch from\n2048 16 512 tn 1 the first\n# by m n k\n8 8 8 nn 36 by m n k",
    ] {
        assert_eq!(problems(text).unwrap(), ["SGEMM 2048x16x512 tn", "SGEMM 8x8x8 nn, batch 36"], "{text}");
    }
}

#[test]
fn a_row_may_name_its_precision_and_a_range() {
    assert_eq!(
        problems("m,n,k,precision\n8,1:2:1,1e6,fp16").unwrap(),
        ["HGEMM 8x1x1000000 nn", "HGEMM 8x2x1000000 nn"]
    );
}

#[test]
fn what_is_wrong_or_ambiguous_is_named_with_its_line() {
    for (text, message) in [
        ("1,2,3", "no line names"),
        ("m,n,k\n", "no rows"),
        ("m,n,k\n1,2,3\n1,2", "line 3: k is missing"),
        ("m,n,k\n1,024,2,3", "more cells"),
        ("layer m n k\nconv 1 64 64 64", "more words"),
        ("m,n,k\n1,2,3\n#REF!,2,3", "line 3: \"#REF!\" is not a size"),
        ("m,n,k,from\n1,2,3,\"a\n4,5,6,b", "line 2: a quote opens"),
        ("m,n,k,m\n1,2,3,4", "two columns"),
        ("m;n;k\n1.5;2;3", "not a whole number"),
        ("m;n;k\n64.000;2;3", "thousands or a decimal"),
        ("m;n;k\n2.05E+03;2;3", "lost digits"),
        ("m;n;k\n0;2;3", "not a size"),
    ] {
        assert!(problems(text).unwrap_err().0.contains(message), "{text}");
    }
}
