use super::*;

#[test]
fn resource_memory_is_a_flink_size_first_and_then_a_whole_quantity() {
    for text in [
        "2g",
        "2G",
        "2048m",
        "2Gi",
        "2gi",
        "2 GiB",
        " 2 gb ",
        "2048Mi",
        "2147483648",
    ] {
        assert_eq!(resource_memory(text), Some(2 * GIB), "{text}");
    }
    for text in ["1e9", "1E9 b"] {
        assert_eq!(resource_memory(text), Some(1_000_000_000), "{text}");
    }
    for text in [
        "1.5Gi",
        "1.5g",
        "2.0Gi",
        "1.5e9",
        "-1Gi",
        "",
        "lots",
        "2 gigs",
        "9999999Pi",
    ] {
        assert_eq!(resource_memory(text), None, "{text}");
    }
}

#[test]
fn extreme_quantities_neither_overflow_nor_vanish() {
    assert_eq!(quantity("1e999999"), Some(u64::MAX));
    assert_eq!(quantity("1.5e-999999"), Some(1));
    assert_eq!(quantity(&format!("{}Ei", "9".repeat(99))), Some(u64::MAX));
    assert_eq!(quantity(&format!("1.{}Gi", "0".repeat(99))), Some(GIB));
    assert_eq!(quantity("1é"), None);
}

#[test]
fn sizes_print_as_users_write_them() {
    let sizes = [
        0,
        1000,
        32 << 10,
        768 * MIB,
        181_193_935,
        1536 * MIB,
        2 * GIB,
    ];
    assert_eq!(
        sizes.map(|bytes| Size(bytes).to_string()),
        ["0b", "1000b", "32k", "768m", "172.8m", "1536m", "2g"]
    );
}

#[cfg(feature = "lab")]
mod lab {
    use super::*;

    #[test]
    fn sizes_and_quantities_are_read_as_flink_and_fabric8_read_them() {
        let amounts = "|0|-0|1|+2|-2|007| 2|2 |1.5|2.0|0.1|.5|5.|.|+.|1.2.3|1_0|0x1|8388607|8388608|\
                       9223372036854775807|9223372036854775808";
        let units = "|b|B|bytes|byte|k|K|kb|Ki|kibibytes|m|M|MB|Mi|MiB|mebibytes|g|G|gB|Gi|gi|GIBIBYTES|t|T|Ti|tb|\
                     tebibytes|P|Pi|E|n|u|i|e|e3|E9|e+3|e-3|e15|e16|G5|e3Ki|ee3| g|g |x";
        let texts: Vec<_> = amounts
            .split('|')
            .flat_map(|amount| units.split('|').map(move |unit| [amount, unit].concat()))
            .collect();
        let answers = harness::ask_flink("1.20.3", "Sizes.java", &texts);
        for (text, answer) in texts.iter().zip(answers) {
            let read = |word: &str| {
                word.parse::<u128>()
                    .ok()
                    .map(|bytes| u64::try_from(bytes).unwrap_or(u64::MAX))
            };
            let [size, amount, printed] = answer.split(' ').map(read).collect::<Vec<_>>()[..]
            else {
                panic!("{answer}")
            };
            assert_eq!(flink_size(text), size, "{text:?}");
            assert_eq!(quantity(text), amount, "{text:?}");
            // The operator hands these texts to fabric8 unchanged.
            if !text.contains(|c: char| c == ' ' || c == 'B' || c.is_lowercase() && c != 'i') {
                assert_eq!(resource_memory(text), size.or(printed), "{text:?}");
            }
        }
    }
}
