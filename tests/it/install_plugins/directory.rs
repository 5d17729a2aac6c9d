//! What the plugin directory holds after a run, a rerun and a kill.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use super::{
    Pod, Run, jar, pinned,
    server::{Reply, Server, partial_jar},
};

/// Starts a download that stalls the first time, and waits until it is staged.
fn midway(pod: &Pod) -> (Child, String) {
    let server = Server::http(|request| {
        if request.number == 0 {
            Reply::Stall(partial_jar())
        } else {
            Reply::jar()
        }
    });
    let download = pinned("fs", &server.url("/"));
    let mut child = pod
        .command(&[&download])
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    while pod.tree().is_empty() {
        assert_eq!(child.try_wait().unwrap(), None, "the download ended early");
        thread::sleep(Duration::from_millis(10));
    }
    (child, download)
}

#[test]
fn any_user_can_read_the_plugin() {
    let (pod, server) = (Pod::new(), Server::http(|_| Reply::jar()));
    let run = pod.installs(&[&pinned("fs", &server.url("/v1.jar"))]);
    let mode = |path| pod.path(path).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(
        (mode("plugins/fs"), mode("plugins/fs/fs.jar")),
        (0o755, 0o644)
    );
    let url = server.url("/v1.jar");
    assert_eq!(
        run.log,
        format!("fs: downloading {url}\nfs: installed 100026 bytes, sha256 checked\n")
    );
}

#[test]
fn a_rerun_skips_only_a_pinned_jar_that_is_right_and_alone() {
    let server = Server::https(|_| Reply::jar());
    let (pod, download) = (Pod::trusting(&server), pinned("fs", &server.url("/")));
    pod.installs(&[&download]);
    assert_eq!(pod.installs(&[&download]).log, "fs: already installed\n");
    assert_eq!(server.targets().len(), 1);

    pod.write("plugins/fs/fs.jar", "damaged");
    pod.installs(&[&download]);
    pod.write("plugins/fs/other.jar", jar());
    pod.installs(&[&download]);
    pod.installs(&[&format!("fs={}", server.url("/"))]);
    assert_eq!(server.targets().len(), 4);
}

#[test]
fn a_directory_from_the_image_is_replaced_only_by_a_good_download() {
    let server = Server::http(|request| {
        if request.number == 0 {
            Reply::ok("<html>")
        } else {
            Reply::jar()
        }
    });
    let (pod, download) = (Pod::new(), pinned("fs", &server.url("/")));
    pod.write("plugins/fs/fs-1.0.jar", "old");
    pod.write("plugins/fs/lib/dependency.jar", "old");
    fs::set_permissions(pod.path("plugins/fs"), fs::Permissions::from_mode(0o555)).unwrap();
    pod.refuses(&[&download], "not a jar");
    pod.installs(&[&download]);
}

#[test]
fn other_plugins_and_the_target_of_a_link_are_left_alone() {
    let (pod, server) = (Pod::new(), Server::http(|_| Reply::jar()));
    pod.write("plugins/metrics/metrics.jar", "kept");
    symlink("metrics", pod.path("plugins/fs")).unwrap();
    assert_eq!(pod.run(&[&pinned("fs", &server.url("/"))]).code, Some(0));
    assert_eq!(pod.tree(), ["fs/fs.jar", "metrics/metrics.jar"]);
}

#[test]
fn a_kill_midway_leaves_no_directory_and_a_rerun_recovers() {
    let pod = Pod::new();
    let (mut child, download) = midway(&pod);
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(
        fs::read_dir(pod.path("plugins"))
            .unwrap()
            .all(|entry| entry.unwrap().path().is_file())
    );
    pod.installs(&[&download]);
}

#[test]
fn a_rerun_clears_what_a_kill_during_a_commit_leaves() {
    let pod = Pod::new();
    let server = Server::http(|_| Reply::jar());
    pod.write("plugins/.install-plugins.fs.new/fs.jar", jar());
    pod.write("plugins/.install-plugins.fs.old/fs-1.0.jar", "old");
    fs::create_dir(pod.path("plugins/.install-plugins.other.new")).unwrap();
    pod.installs(&[&pinned("fs", &server.url("/"))]);
}

#[test]
fn sigterm_ends_the_run_and_leaves_nothing() {
    let pod = Pod::new();
    let (child, _) = midway(&pod);
    Command::new("/bin/sh")
        .args(["-c", r#"kill "$0""#, &child.id().to_string()])
        .status()
        .unwrap();
    let run = Run::from(child.wait_with_output().unwrap());
    assert_eq!(run.code, Some(1));
    assert!(run.log.contains("error: stopped by SIGTERM"), "{}", run.log);
    assert_eq!(pod.tree(), [""; 0]);
}

#[test]
fn an_unusable_directory_is_reported() {
    let (pod, server) = (Pod::new(), Server::http(|_| Reply::jar()));
    pod.write("plugins", "a file");
    pod.refuses(
        &[&pinned("fs", &server.url("/"))],
        "cannot write the plugin directory",
    );
}
