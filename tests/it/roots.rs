//! Whom `check --live` trusts when the kubeconfig names no certificate authority. Our own server
//! stands in for the API server, since only the handshake matters.

use serde_json::json;

use crate::support::{Folder, Server, assert_contains, binary, run};

/// The error from a system whose only roots are these.
fn error_with_roots(server: &Server, roots: &str) -> String {
    let kubeconfig = json!({
        "current-context": "public",
        "contexts": [{"name": "public", "context": {"cluster": "public"}}],
        "clusters": [{"name": "public", "cluster": {"server": format!("https://{}", server.https)}}],
    });
    let files = Folder::new();
    let mut check = binary();
    check
        .args(["check", "--live"])
        .env(
            "KUBECONFIG",
            files.write("kubeconfig", kubeconfig.to_string()),
        )
        .env("SSL_CERT_FILE", files.write("roots.pem", roots));
    run(&mut check, "").stderr
}

#[test]
fn a_system_with_no_roots_gets_the_public_ones() {
    // With no root at all, the command would stop before the handshake.
    let error = error_with_roots(&Server::offline("", ""), "");
    assert_contains(&error, &["UnknownIssuer"]);
}

#[test]
fn the_systems_own_roots_are_trusted() {
    let server = Server::offline("", "");
    assert_contains(&error_with_roots(&server, &server.ca), &["404"]);
}
