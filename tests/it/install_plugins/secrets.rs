//! Logins reach their own server, and no secret reaches another server or the log.

use super::{
    Pod, digest, pinned,
    server::{Reply, Server, partial_jar},
};

const AUTH: &str = "--auth=fs=secret";

#[test]
fn a_token_goes_with_the_jar_and_its_checksum() {
    let server = Server::https(|request| match request.number {
        0 => Reply::jar(),
        _ => Reply::ok(digest::<sha2::Sha512>()),
    });
    let pod = Pod::trusting(&server);
    pod.write("secret/token", "hunter2\n");
    let run = pod.installs(&[AUTH, &format!("fs={}#maven", server.url("/fs.jar"))]);
    assert_eq!(server.headers("authorization"), ["Bearer hunter2"; 2]);
    assert!(!run.log.contains("hunter2"), "{}", run.log);
}

#[test]
fn a_username_and_password_are_a_basic_login_for_their_plugin_alone() {
    let (pod, server) = (Pod::new(), Server::http(|_| Reply::jar()));
    pod.write("secret/username", "user\n");
    pod.write("secret/password", "pass\r\n");
    pod.installs(&[AUTH, &pinned("fs", &server.url("/"))]);
    pod.run(&[AUTH, &pinned("other", &server.url("/"))]);
    assert_eq!(server.headers("authorization"), ["Basic dXNlcjpwYXNz", "-"]);
}

#[test]
fn an_unusable_secret_is_refused_before_any_request() {
    let server = Server::http(|_| Reply::jar());
    for (file, value, reason) in [
        ("secret/password", "hunter2", "holds no credentials"),
        ("secret/token", "\n", "has an empty `token`"),
        ("secret/token", "hunter2\nsecond line", "control character"),
    ] {
        let pod = Pod::new();
        pod.write(file, value);
        let run = pod.refuses(&[AUTH, &pinned("fs", &server.url("/"))], reason);
        assert!(!run.log.contains("hunter2"), "{}", run.log);
    }
    assert_eq!(server.targets().len(), 0);
}

#[test]
fn a_redirect_carries_the_login_within_its_origin_only() {
    let store = Server::http(|request| {
        if request.number == 0 {
            Reply::redirect("/b")
        } else {
            Reply::jar()
        }
    });
    let location = store.url("/a");
    let front = Server::http(move |request| {
        Reply::redirect(if request.number == 0 {
            "moved"
        } else {
            &location
        })
    });
    let pod = Pod::new();
    pod.write("secret/token", "hunter2");
    pod.installs(&[AUTH, &pinned("fs", &front.url("/?token=hunter2"))]);
    assert_eq!(front.headers("authorization"), ["Bearer hunter2"; 2]);
    assert_eq!(store.headers("authorization"), ["-"; 2]);
    assert_eq!(store.headers("referer"), ["-"; 2]);
}

#[test]
fn no_failure_logs_a_query() {
    for (server, reason) in [
        (Server::http(|_| Reply::status(500)), "answered 500"),
        (
            Server::http(|_| Reply::Send(Vec::new())),
            "the connection to",
        ),
        (
            Server::http(|_| Reply::Send(partial_jar())),
            "the connection to",
        ),
        (
            Server::http(|_| Reply::redirect("/?signature=hunter2")),
            "too many times",
        ),
        (Server::https(|_| Reply::jar()), "the certificate of"),
    ] {
        let run = Pod::new().refuses(
            &[
                "--attempts=2",
                &pinned("fs", &server.url("/?token=hunter2")),
            ],
            reason,
        );
        assert!(!run.log.contains("hunter2"), "{}", run.log);
    }
}

#[test]
fn an_invalid_argument_is_not_echoed() {
    let server = Server::http(|_| Reply::jar());
    let run = Pod::new().refuses(
        &[&format!("fs={}", server.url("/?token=hunter2"))],
        "needs a SHA-256",
    );
    assert!(!run.log.contains("hunter2"), "{}", run.log);
}

#[test]
fn a_refused_proxy_login_is_neither_retried_nor_logged() {
    for (variable, server) in [
        ("HTTP_PROXY", Server::http(|_| Reply::jar())),
        ("HTTPS_PROXY", Server::https(|_| Reply::jar())),
    ] {
        let proxy = Server::http(|_| Reply::status(407));
        let pod = Pod::new().env(
            variable,
            &format!("http://user:hunter2@127.0.0.1:{}", proxy.port),
        );
        let run = pod.refuses(
            &[&pinned("fs", &server.url("/"))],
            "the proxy asks for credentials",
        );
        assert_eq!(
            proxy.headers("proxy-authorization"),
            ["Basic dXNlcjpodW50ZXIy"]
        );
        assert!(!run.log.contains("hunter2"), "{}", run.log);
    }
}
