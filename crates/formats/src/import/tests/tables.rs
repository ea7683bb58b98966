use super::*;
use crate::samples::TABLE;

#[test]
fn every_library_of_a_row_is_a_result() {
    let (import, _) = read(TABLE, &flags());
    let times: Vec<_> = import.results.iter().map(|result| (result.library.as_str(), result.time_ms)).collect();
    assert_eq!(times, [("clblast", 12.5), ("cpu blas", 1.25)]);
    assert_eq!(problems(&import), ["DGEMM 64x1024x512 tn"; 2]);
}

#[test]
fn a_refusal_names_every_flag_that_is_needed() {
    assert_eq!(
        refusal("m;n;ms_1\n8;8;1.00", &Given::default()),
        "the file does not give its device or k or precision: pass --device-name and --k and --precision"
    );
}

#[test]
fn the_file_wins_over_a_flag_with_a_warning() {
    let (import, warnings) = read(TABLE, &Given { precision: Some(Precision::S), k: None, ..flags() });
    assert_eq!(import.results[0].problem.precision, Precision::D);
    assert_eq!(warnings, ["the file gives precision d, so --precision s is not used there"]);
}

#[test]
fn removed_columns_come_from_flags_or_from_the_clients_defaults_with_a_warning() {
    let given = Given { precision: Some(Precision::S), ..flags() };
    let (import, warnings) = read("m;n;ms_1\n16;8;1.00", &given);
    assert_eq!((problems(&import), warnings.len()), (vec!["SGEMM 8x16x128 nn".into()], 2));
    let (import, warnings) = read("m;n;layout;ms_1\n16;8;102;1.00", &Given { trans: "nt".parse().ok(), ..given });
    assert_eq!((problems(&import), warnings), (vec!["SGEMM 16x8x128 nt".into()], vec![]));
}

#[test]
fn rates_give_away_a_wrong_precision() {
    let (_, warnings) = read(&TABLE.replace("64 (double)", "32"), &flags());
    assert!(warnings[0].starts_with("line 5: a rate does not follow"), "{warnings:?}");
}

#[test]
fn a_table_reads_alike_however_it_was_saved() {
    let (options, rows) = TABLE.split_at(TABLE.find("     m;").unwrap());
    let each_row = |change: fn(&str) -> String| options.to_owned() + &rows.lines().map(change).collect::<String>();
    for text in [
        TABLE.replace('.', ","),
        TABLE.replace('.', ",").replace(';', "\t").replace("1K", "1.024"),
        TABLE.replace("12.50", "12.5").replace(';', ",").replace("1K", "\"1,024\"").replace("(double)", "(double),,,"),
        TABLE.replace("111", "111.0"),
        TABLE.replace("transA", "Trans A").replace("transB", "trans_b").replace("ms_1", "ms 1"),
        format!("[me@host ~]$ ./clblast_client_xgemm\n```text\n{TABLE}```\n"),
        TABLE.lines().map(|line| format!("> {line}\r\n")).collect(),
        each_row(|row| format!("| {} |\n|---|---|\n", row.replace(';', "|"))),
    ] {
        assert_eq!(read(&text, &flags()), read(TABLE, &flags()), "{text}");
    }
    let utf_16: Vec<_> = format!("\u{feff}{TABLE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read_all(utf_16, &flags()), read_all(TABLE, &flags()));
}

#[test]
fn a_comma_that_may_group_thousands_needs_another_number_to_settle_it() {
    let given = Given { precision: Some(Precision::S), ..flags() };
    let table = |alpha| format!("m;n;k;alpha;min_ms_1\n8;8;8;{alpha};1,250");
    assert!(refusal(&table("2"), &given).starts_with("line 2: min_ms_1 is \"1,250\", whose comma"));
    assert_eq!(["2,00", "2.00"].map(|alpha| read(&table(alpha), &given).0.results[0].time_ms), [1.25, 1250.0]);
}

#[test]
fn tables_that_name_their_devices_give_an_import_each() {
    let text = format!("{}{TABLE}", TABLE.replace("-precision", "-device_name Mali G52\n-precision"));
    let (imports, _) = read_all(text, &flags());
    assert_eq!(imports.iter().map(|import| &import.device.name).collect::<Vec<_>>(), ["Mali G52", "Tesla T4"]);
}

#[test]
fn other_routines_and_other_text_are_skipped() {
    for text in ["m;n;incx;ms_1\n8;8;1;1.00", "m;n;k;batch_num;ms_1\n8;8;8;2;1.00", "for (;n;)", "", "{}", "\0\x01"] {
        assert!(matches!(reading(text, &Given::default()), Reading::Skipped(_)), "{text}");
    }
}

#[test]
fn a_skipped_file_of_ours_is_told_where_it_belongs() {
    assert!(skip_reason(r#"{"run": {"format": 1, "client_version": "1", "machine": "a"}}"#).contains("`upload`"));
    assert!(skip_reason(r#"{"results": [{"problem": {}, "time_ms": {}}]}"#).contains("`bench --format clblast`"));
}
