//! The plan's rules one by one, and the stored format.

use std::time::{Duration, SystemTime};

use k8s_openapi::ByteString;

use super::{DAY, HOST, default_timing};
use crate::webhook::tls::{
    material::{Data, Material, NewerFormat, Rotation},
    plan::{Change, RESTORE_GRACE, Request, Situation, plan},
};

fn start() -> SystemTime {
    SystemTime::UNIX_EPOCH + 20_000 * DAY
}

fn after(change: Change) -> Material {
    change.apply(HOST, &default_timing(), start()).unwrap()
}

fn fresh() -> Material {
    after(Change::Generate { in_force: None })
}

fn seeing<'a>(stored: Option<&'a Material>, bundles: &'a [Vec<u8>]) -> Situation<'a> {
    Situation {
        stored,
        held: stored,
        request: None,
        bundles,
        unchanged_for: Duration::ZERO,
        now: start(),
    }
}

fn change(situation: Situation) -> Option<&'static str> {
    plan(&situation, HOST, &default_timing())
        .change
        .map(Change::summary)
}

#[test]
fn a_certificate_is_served_only_once_every_webhook_trusts_it() {
    let material = fresh();
    for (other, is_served) in [
        (material.bundle(), true),
        (fresh().bundle(), false),
        (Vec::new(), false),
    ] {
        let bundles = [material.bundle(), other];
        let plan = plan(&seeing(Some(&material), &bundles), HOST, &default_timing());
        assert_eq!(plan.serve.is_some(), is_served);
        assert_eq!(plan.publish, (!is_served).then(|| material.bundle()));
    }
}

#[test]
fn a_certificate_is_renewed_with_a_third_left() {
    let material = fresh();
    let at = |now| {
        change(Situation {
            now,
            ..seeing(Some(&material), &[])
        })
    };
    assert_eq!(at(start() - Duration::from_mins(30)), None, "a slow clock");
    assert_eq!(at(start() + 59 * DAY), None);
    assert_eq!(at(start() + 60 * DAY), Some("renewed the certificate"));
    assert_eq!(at(start() + 91 * DAY), Some("renewed the certificate"));
    assert_eq!(
        at(start() + 4000 * DAY),
        Some("created a CA and a certificate")
    );
}

#[test]
fn a_certificate_for_another_name_or_of_another_ca_is_replaced() {
    let misnamed = Change::Generate { in_force: None }
        .apply("other.svc", &default_timing(), start())
        .unwrap();
    for material in [
        misnamed,
        Material {
            serving: fresh().serving,
            ..fresh()
        },
    ] {
        let plan = plan(&seeing(Some(&material), &[]), HOST, &default_timing());
        assert!(plan.serve.is_none());
        assert!(matches!(plan.change, Some(Change::Renew(_))));
    }
}

#[test]
fn an_ageing_ca_is_rotated() {
    let now = start() + 2500 * DAY;
    let material = Change::Renew(&fresh())
        .apply(HOST, &default_timing(), now)
        .unwrap();
    assert_eq!(
        change(Situation {
            now,
            ..seeing(Some(&material), &[])
        }),
        Some("announced the next CA")
    );
}

#[test]
fn the_next_ca_signs_only_after_it_has_been_trusted_for_a_while() {
    let old = fresh();
    let announced = after(Change::Announce(&old));
    let given = |bundle, unchanged_for| {
        change(Situation {
            unchanged_for,
            request: Some(Request::Ca),
            ..seeing(Some(&announced), &[bundle])
        })
    };
    assert_eq!(given(old.bundle(), DAY), None);
    assert_eq!(given(announced.bundle(), Duration::from_secs(59)), None);
    assert_eq!(
        given(announced.bundle(), Duration::from_mins(1)),
        Some("switched to the next CA")
    );
}

#[test]
fn a_newcomer_lets_others_restore_and_then_keeps_them_trusted() {
    let lost = fresh();
    let bundles = [lost.bundle()];
    let newcomer = seeing(None, &bundles);
    assert_eq!(
        change(Situation {
            held: Some(&lost),
            ..newcomer
        }),
        Some("restored the certificates")
    );
    assert_eq!(change(newcomer), None);

    let plan = plan(
        &Situation {
            unchanged_for: RESTORE_GRACE,
            ..newcomer
        },
        HOST,
        &default_timing(),
    );
    assert!(
        lost.serving
            .is_accepted(&after(plan.change.unwrap()).bundle(), HOST, start())
    );
}

#[test]
fn each_stage_is_stored_under_the_documented_keys() {
    let retiring = Material {
        rotation: Rotation::Previous(fresh().bundle()),
        ..fresh()
    };
    let mut data = Data::from([("users".into(), ByteString(Vec::new()))]);
    for (material, keys) in [
        (
            after(Change::Announce(&fresh())),
            "ca.crt ca.key format next-ca.crt next-ca.key tls.crt tls.key users",
        ),
        (
            retiring,
            "ca.crt ca.key format previous-ca.crt tls.crt tls.key users",
        ),
        (fresh(), "ca.crt ca.key format tls.crt tls.key users"),
    ] {
        material.write(&mut data);
        assert_eq!(data.keys().cloned().collect::<Vec<_>>().join(" "), keys);
        assert!(Material::read(&data) == Ok(Some(material)));
    }
    assert_eq!(
        data.insert("format".into(), ByteString(b"2".into()))
            .unwrap()
            .0,
        b"1"
    );
    assert_eq!(Material::read(&data).err(), Some(NewerFormat(2)));
}

#[test]
fn damage_to_any_key_makes_the_secret_corrupt() {
    let mut sound = Data::new();
    after(Change::Announce(&fresh())).write(&mut sound);
    for key in sound.keys() {
        for damage in [&b""[..], b"\xff", fresh().ca.key_pem()] {
            let mut data = sound.clone();
            data.insert(key.clone(), ByteString(damage.into()));
            assert!(Material::read(&data) == Ok(None), "{key}");
        }
    }
}
