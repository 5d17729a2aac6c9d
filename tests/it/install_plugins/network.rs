//! Retries, timeouts, redirects, trust and proxies.

use std::{
    net::{Ipv4Addr, TcpListener},
    sync::Barrier,
};

use rcgen::{BasicConstraints, IsCa, date_time_ymd};

use super::{
    Pod, jar, pinned,
    server::{Reply, Server, message, partial_jar},
};

#[test]
fn passing_failures_are_retried() {
    let failures: [fn() -> Reply; 7] = [
        || Reply::status(408),
        || Reply::status(429),
        || Reply::status(500),
        || Reply::status(503),
        || Reply::Send(Vec::new()),
        || Reply::Send(partial_jar()),
        || Reply::without_length(&jar()[..999]),
    ];
    for failure in failures {
        let server = Server::http(move |request| {
            if request.number == 0 {
                failure()
            } else {
                Reply::jar()
            }
        });
        let run = Pod::new().installs(&[&pinned("fs", &server.url("/"))]);
        assert!(run.log.contains("fs: try 1 of 6 failed"), "{}", run.log);
    }
}

#[test]
fn a_stall_before_or_within_the_body_is_retried() {
    for sent in [Vec::new(), partial_jar()] {
        let server = Server::http(move |request| match request.number {
            0 => Reply::Stall(sent.clone()),
            _ => Reply::jar(),
        });
        let run = Pod::new().installs(&["--stall-timeout=1s", &pinned("fs", &server.url("/"))]);
        assert!(run.log.contains("stopped sending"), "{}", run.log);
    }
}

#[test]
fn lasting_failures_are_not_retried() {
    for status in [204, 206, 400, 401, 403, 404] {
        let server = Server::http(move |_| Reply::status(status));
        Pod::new().refuses(
            &[&pinned("fs", &server.url("/"))],
            &format!("answered {status}"),
        );
        assert_eq!(server.targets().len(), 1);
    }
}

#[test]
fn retries_end_with_the_last_cause() {
    let server = Server::http(|_| Reply::status(502));
    Pod::new().refuses(
        &["--attempts=2", &pinned("fs", &server.url("/"))],
        "answered 502",
    );
    assert_eq!(server.targets().len(), 2);
}

#[test]
fn a_retry_after_beyond_the_deadline_ends_the_retries() {
    let server = Server::http(|_| Reply::Send(message(429, &["Retry-After: 50"], b"")));
    Pod::new().refuses(
        &["--timeout=40s", &pinned("fs", &server.url("/"))],
        "429 Too Many Requests. It limits downloads by address. Use a mirror",
    );
    assert_eq!(server.targets().len(), 1);
}

#[test]
fn the_total_time_is_bounded() {
    let server = Server::http(|_| Reply::Stall(partial_jar()));
    Pod::new().refuses(
        &["--timeout=300ms", &pinned("fs", &server.url("/"))],
        "not finished within 300ms",
    );
}

#[test]
fn a_handshake_that_hangs_times_out_and_is_retried() {
    let silent = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let download = format!("fs=https://{}/", silent.local_addr().unwrap());
    let run = Pod::new().refuses(
        &["--connect-timeout=100ms", "--attempts=2", &download],
        "failed: timed out",
    );
    assert!(run.log.contains("try 1 of 2 failed"), "{}", run.log);
}

#[test]
fn four_downloads_run_at_once() {
    let together = Barrier::new(4);
    let server = Server::http(move |_| {
        together.wait();
        Reply::jar()
    });
    let downloads =
        ["a", "b", "c", "d", "e", "f", "g", "h"].map(|name| pinned(name, &server.url("/")));
    let run = Pod::new().run(&downloads.each_ref().map(String::as_str));
    assert_eq!(run.code, Some(0), "{}", run.log);
    assert_eq!(
        run.log
            .lines()
            .take_while(|line| line.contains("downloading"))
            .count(),
        4,
        "{}",
        run.log
    );
}

#[test]
fn a_redirect_that_leads_nowhere_is_refused() {
    for (server, reason) in [
        (
            Server::http(|_| Reply::redirect("/again")),
            "redirects too many times",
        ),
        (
            Server::http(|_| Reply::status(302)),
            "redirects to no valid URL",
        ),
        (
            Server::http(|_| Reply::redirect("data:,jar")),
            "neither https nor http",
        ),
    ] {
        Pod::new().refuses(&[&pinned("fs", &server.url("/"))], reason);
    }
}

#[test]
fn a_redirect_to_plain_http_needs_a_pin() {
    let plain = Server::http(|_| Reply::jar());
    let location = plain.url("/");
    let secure = Server::https(move |_| Reply::redirect(&location));
    let (pod, url) = (Pod::trusting(&secure), secure.url("/"));
    pod.refuses(&[&format!("fs={url}")], "redirects to plain HTTP");
    pod.refuses(&[&format!("fs={url}#maven")], "redirects to plain HTTP");
    assert_eq!(plain.targets().len(), 0);
    pod.installs(&[&pinned("fs", &url)]);
}

#[test]
fn both_sources_of_trust_apply_together() {
    let mirror = Server::https(|_| Reply::jar());
    let location = mirror.url("/");
    let front = Server::https(move |_| Reply::redirect(&location));
    let pod = Pod::trusting(&front).env("SSL_CERT_FILE", "ca.pem");
    pod.write("ca.pem", &mirror.ca);
    pod.installs(&[&format!("fs={}", front.url("/"))]);
}

#[test]
fn a_bad_certificate_is_refused_at_once() {
    let (unknown, misnamed) = (
        Server::https(|_| Reply::jar()),
        Server::https_for("a.test", |_| Reply::jar()),
    );
    for (pod, server, reason) in [
        (Pod::new(), &unknown, "its issuer is unknown"),
        (
            Pod::trusting(&misnamed),
            &misnamed,
            "it is for another host",
        ),
    ] {
        let run = pod.refuses(&[&pinned("fs", &server.url("/"))], reason);
        assert!(!run.log.contains("try 1"), "{}", run.log);
    }
}

#[test]
fn a_self_signed_certificate_is_trusted_when_it_is_in_the_bundle() {
    for is_ca in [IsCa::Ca(BasicConstraints::Unconstrained), IsCa::NoCa] {
        let mirror = Server::self_signed("127.0.0.1", |params| params.is_ca = is_ca);
        Pod::trusting(&mirror).installs(&[&format!("fs={}", mirror.url("/"))]);
    }
}

#[test]
fn a_self_signed_certificate_is_still_checked() {
    let (sound, other) = (
        Server::self_signed("127.0.0.1", |_| ()),
        Server::self_signed("127.0.0.1", |_| ()),
    );
    let misnamed = Server::self_signed("a.test", |_| ());
    let expired = Server::self_signed("127.0.0.1", |params| {
        params.not_after = date_time_ymd(2001, 1, 1);
    });
    let early = Server::self_signed("127.0.0.1", |params| {
        params.not_before = date_time_ymd(4000, 1, 1);
    });
    for (trusted, server, reason) in [
        (&other, &sound, "its issuer is unknown"),
        (&misnamed, &misnamed, "it is for another host"),
        (&expired, &expired, "it has expired"),
        (&early, &early, "it is not valid yet"),
    ] {
        Pod::trusting(trusted).refuses(&[&format!("fs={}", server.url("/"))], reason);
    }
}

#[test]
fn unusable_trust_settings_are_warnings() {
    let server = Server::http(|_| Reply::jar());
    let pod = Pod::new()
        .env("FLINK_ADMISSION_CA_BUNDLE", "text")
        .env("SSL_CERT_FILE", "missing.pem");
    let log = pod.installs(&[&pinned("fs", &server.url("/"))]).log;
    assert!(
        log.contains("warning: FLINK_ADMISSION_CA_BUNDLE is ignored"),
        "{log}"
    );
    assert!(log.contains("warning: SSL_CERT_FILE is ignored"), "{log}");
}

#[test]
fn http_goes_through_the_proxy_unless_exempt() {
    for (variable, exemption) in [("HTTP_PROXY", "NO_PROXY"), ("http_proxy", "no_proxy")] {
        let (server, proxy) = (
            Server::http(|_| Reply::jar()),
            Server::http(|_| Reply::jar()),
        );
        let download = pinned("fs", &server.url("/fs.jar"));
        let proxied = || Pod::new().env(variable, &proxy.url(""));
        proxied().installs(&[&download]);
        proxied()
            .env(exemption, "a.test,127.0.0.1")
            .installs(&[&download]);
        assert_eq!(proxy.targets(), [server.url("/fs.jar")]);
        assert_eq!(server.targets(), ["/fs.jar"]);
    }
}

#[test]
fn https_is_tunnelled_through_the_proxy() {
    for variable in ["HTTPS_PROXY", "https_proxy"] {
        let server = Server::https(|_| Reply::jar());
        let port = server.port;
        let proxy = Server::http(move |_| Reply::Tunnel(port));
        Pod::trusting(&server)
            .env(variable, &proxy.url(""))
            .installs(&[&format!("fs={}", server.url("/"))]);
        assert_eq!(proxy.targets(), [format!("127.0.0.1:{port}")]);
    }
}
