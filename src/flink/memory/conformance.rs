//! Compares verdicts with real Flink's, on seeded random configurations and at the byte where each
//! one turns.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::*;
use crate::flink::size;

const CONFIGURATIONS: usize = 4000;

#[derive(Clone, Copy)]
enum Kind {
    /// A size of up to this many MiB.
    Size(u64),
    /// A fraction of up to this many thousandths.
    Fraction(u32),
    Count(u32),
    Segment,
}

/// Keys without their role, each with its chance in 100 of being set.
type Keys = &'static [(&'static str, u8, Kind)];

const COMMON: Keys = &[
    ("memory.process.size", 80, Kind::Size(5000)),
    ("memory.flink.size", 15, Kind::Size(3000)),
    ("memory.jvm-metaspace.size", 20, Kind::Size(512)),
    ("memory.jvm-overhead.min", 15, Kind::Size(512)),
    ("memory.jvm-overhead.max", 15, Kind::Size(3000)),
    ("memory.jvm-overhead.fraction", 20, Kind::Fraction(500)),
    ("heap.size", 15, Kind::Size(3000)),
    ("heap.mb", 15, Kind::Count(3000)),
];
const JOB_MANAGER: Keys = &[
    ("memory.heap.size", 30, Kind::Size(2048)),
    ("memory.off-heap.size", 35, Kind::Size(512)),
];
const TASK_MANAGER: Keys = &[
    ("memory.framework.heap.size", 15, Kind::Size(256)),
    ("memory.framework.off-heap.size", 15, Kind::Size(256)),
    ("memory.task.heap.size", 30, Kind::Size(1024)),
    ("memory.task.off-heap.size", 15, Kind::Size(512)),
    ("memory.managed.size", 25, Kind::Size(1024)),
    ("memory.size", 8, Kind::Size(1024)),
    ("memory.managed.fraction", 35, Kind::Fraction(950)),
    ("memory.network.min", 15, Kind::Size(256)),
    ("memory.network.max", 15, Kind::Size(1024)),
    ("memory.network.fraction", 15, Kind::Fraction(500)),
    ("network.memory.min", 6, Kind::Size(256)),
    ("network.memory.max", 6, Kind::Size(1024)),
    ("network.memory.fraction", 6, Kind::Fraction(500)),
    ("network.numberOfBuffers", 15, Kind::Count(8192)),
    ("memory.segment-size", 25, Kind::Segment),
];

fn value(rng: &mut Rng, kind: Kind) -> String {
    let odd = rng.u8(..100) < 4;
    let one_of = |rng: &mut Rng, texts: &[&str]| texts[rng.usize(..texts.len())].to_owned();
    match kind {
        Kind::Size(_) if odd => one_of(
            rng,
            &[
                "", "0", "1Gi", "1.5g", "-1m", " 1 GB ", "64g", "1t", "9999999t",
            ],
        ),
        Kind::Size(mib) => match rng.u8(..4) {
            0 => rng.u64(..=mib * MIB).to_string(),
            1 => format!("{}m", rng.u64(..=mib)),
            // Round sizes often add up exactly.
            _ => format!("{}mb", rng.u64(..=mib / 128) * 128),
        },
        Kind::Fraction(_) if odd => one_of(
            rng,
            &[
                "",
                "0",
                "-0",
                "1",
                "-0.1",
                "40%",
                " .2f ",
                "1e-1D",
                "NaN",
                "0.99999999",
                "1e-44",
                "0,1",
            ],
        ),
        Kind::Fraction(most) if rng.bool() => format!("0.{}", rng.u32(..=most / 100)),
        Kind::Fraction(most) => format!("0.{:03}", rng.u32(..=most)),
        Kind::Count(_) if odd => one_of(rng, &["", "-1", "+1024", " 1024", "1g", "2147483648"]),
        Kind::Count(most) => rng.u32(..=most).to_string(),
        Kind::Segment => one_of(
            rng,
            &["4k", "16kb", "32k", "64k", "1m", "2k", "48k", "2g", "big"],
        ),
    }
}

#[derive(Clone, Debug)]
struct Case {
    role: Role,
    major: u32,
    values: BTreeMap<String, String>,
}

impl Case {
    fn random(rng: &mut Rng, major: u32) -> Self {
        let (role, own) = if rng.u8(..3) == 0 {
            (Role::JobManager, JOB_MANAGER)
        } else {
            (Role::TaskManager, TASK_MANAGER)
        };
        let mut case = Self {
            role,
            major,
            values: BTreeMap::new(),
        };
        for &(key, chance, kind) in COMMON.iter().chain(own) {
            if rng.u8(..100) < chance {
                case = case.with(key, value(rng, kind));
            }
        }
        case
    }

    fn with(&self, key: &str, value: String) -> Self {
        let mut case = self.clone();
        case.values
            .insert(format!("{:?}.", self.role).to_lowercase() + key, value);
        case
    }

    fn sized(&self, bytes: u64) -> Self {
        self.with("memory.process.size", bytes.to_string())
    }

    fn verdict(&self) -> Result<(), MemoryError> {
        check(self.role, self.major, &|key| self.values.get(key).cloned()).map(drop)
    }

    /// The two process sizes, a byte apart, at which our verdict turns between a size that fits and
    /// one that does not.
    fn edge(&self, mut fits: u64, mut fails: u64) -> [Self; 2] {
        let settings = Settings::read(self.role, self.major, &|key| self.values.get(key).cloned())
            .ok()
            .unwrap();
        while fits.abs_diff(fails) > 1 {
            let middle = fits.midpoint(fails);
            match layout::fit(&Settings {
                process: Some(middle),
                ..settings
            }) {
                Ok(_) => fits = middle,
                Err(_) => fails = middle,
            }
        }
        [self.sized(fits), self.sized(fails)]
    }

    /// Flink sizes both roles in one call, so the other gets a size that works.
    fn question(&self) -> String {
        let other = if self.role == Role::JobManager {
            "taskmanager"
        } else {
            "jobmanager"
        };
        let pairs = self
            .values
            .iter()
            .map(|(key, value)| format!("{key}={value}"));
        pairs
            .chain([format!("{other}.memory.process.size=2g")])
            .collect::<Vec<_>>()
            .join("\t")
    }
}

fn agrees_with(release: &str, major: u32) {
    let mut rng = Rng::with_seed(major.into());
    let mut cases = Vec::new();
    let (mut accepted, mut suggestions) = (0, 0);
    for _ in 0..CONFIGURATIONS {
        let case = Case::random(&mut rng, major);
        let verdict = case.verdict();
        accepted += usize::from(verdict.is_ok());
        cases.push((case.clone(), verdict.is_ok()));
        match verdict {
            Err(MemoryError::Misfit {
                minimum_process_size: Some(least),
                ..
            }) => {
                suggestions += 1;
                cases.push((case.sized(least), true));
                cases.extend(least.checked_sub(MIB).map(|less| (case.sized(less), false)));
                let edges = [0, size::MAX / 2]
                    .into_iter()
                    .flat_map(|beyond| case.edge(least, beyond));
                cases.extend(edges.map(|edge| (edge.clone(), edge.verdict().is_ok())));
            }
            Err(MemoryError::Misfit { .. }) => {
                cases.push((case.sized(rng.u64(..16_000) * MIB), false));
            }
            _ => {}
        }
    }
    assert!(
        (CONFIGURATIONS / 3..CONFIGURATIONS * 2 / 3).contains(&accepted),
        "{accepted} accepted"
    );
    assert!(
        suggestions > CONFIGURATIONS / 5,
        "{suggestions} suggestions"
    );

    let questions: Vec<_> = cases.iter().map(|(case, _)| case.question()).collect();
    let answers = harness::ask_flink(release, "Memory.java", &questions);
    for ((case, fits), answer) in cases.iter().zip(answers) {
        assert_eq!(
            *fits,
            answer == "ok",
            "{case:#?}\nours: {:?}\nFlink's: {answer}",
            case.verdict()
        );
    }
    println!(
        "{} questions; {accepted} of {CONFIGURATIONS} accepted, {suggestions} sizes suggested",
        cases.len()
    );
}

#[test]
fn verdicts_and_least_sizes_agree_with_flink_1() {
    agrees_with("1.20.3", 1);
}

#[test]
fn verdicts_and_least_sizes_agree_with_flink_2() {
    agrees_with("2.2.1", 2);
}
