//! A simulated API server, for what a real one cannot be made to do. It has every namespace and
//! ServiceAccount, and nothing can be watched but what a test scripts.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    path::PathBuf,
    sync::{
        Arc, Mutex, RwLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
};

use k8s_openapi::apimachinery::pkg::version::Info;
use serde_json::{Value, json};

use crate::support::{Folder, Server};

/// The answer to a path with its query, or None for the usual one.
type Script = Box<dyn Fn(&str) -> Option<(u16, Value)> + Send + Sync>;

pub struct ApiServer {
    allows: fn(user: &str, attributes: &Value) -> bool,
    script: Script,
    pub connections: AtomicUsize,
    /// The spec of each access review.
    reviews: Mutex<Vec<Value>>,
    /// While a test holds this, no access review is answered.
    pub gate: RwLock<()>,
    pub kubeconfig: PathBuf,
    _folder: Folder,
}

impl ApiServer {
    pub fn start(
        allows: fn(&str, &Value) -> bool,
        script: impl Fn(&str) -> Option<(u16, Value)> + Send + Sync + 'static,
    ) -> Arc<Self> {
        let (listener, folder) = (TcpListener::bind("127.0.0.1:0").unwrap(), Folder::new());
        let kubeconfig = json!({
            "clusters": [{"name": "test", "cluster": {"server": format!("http://{}", listener.local_addr().unwrap())}}],
            "contexts": [{"name": "test", "context": {"cluster": "test"}}],
            "current-context": "test",
        });
        let api = Arc::new(Self {
            allows,
            script: Box::new(script),
            connections: 0.into(),
            reviews: <_>::default(),
            gate: <_>::default(),
            kubeconfig: folder.write("kubeconfig", kubeconfig.to_string()),
            _folder: folder,
        });
        let shared = Arc::clone(&api);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                shared.connections.fetch_add(1, Relaxed);
                let api = Arc::clone(&shared);
                thread::spawn(move || api.serve(&stream));
            }
        });
        api
    }

    /// Our server, which does not wait to be ready.
    pub fn webhook(&self) -> Server {
        let config = "operators: [{version: 1.15.0, defaults: none}]\nonClusterError: deny";
        Server::spawn(config, |command, _| {
            command.env("KUBECONFIG", &self.kubeconfig);
        })
    }

    fn serve(&self, mut stream: &TcpStream) -> io::Result<()> {
        let mut reader = BufReader::new(stream);
        loop {
            let lines = reader.by_ref().lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else {
                return Ok(());
            };
            let length = head
                .iter()
                .find_map(|line| line.strip_prefix("content-length: "));
            let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
            reader.read_exact(&mut body)?;
            let (status, answer) = self.answer(path, &body);
            let answer = answer.to_string();
            let response = format!(
                "HTTP/1.1 {status} -\r\nretry-after: 1\r\ncontent-length: {}\r\n\r\n{answer}",
                answer.len()
            );
            stream.write_all(response.as_bytes())?;
        }
    }

    fn answer(&self, path: &str, body: &[u8]) -> (u16, Value) {
        if let Some(scripted) = (self.script)(path) {
            return scripted;
        }
        let path = path.split('?').next().unwrap();
        if path.starts_with("/api/v1/namespaces/") || path == "/apis/apps/v1/deployments" {
            return (200, json!({"metadata": {}, "items": []}));
        }
        if path == "/version" {
            return (
                200,
                json!(Info {
                    minor: "34".into(),
                    ..Info::default()
                }),
            );
        }
        if path.ends_with("/selfsubjectrulesreviews") {
            return (201, json!({"spec": {}}));
        }
        if !path.ends_with("/subjectaccessreviews") {
            return (404, json!({"code": 404}));
        }
        let mut review: Value = serde_json::from_slice(body).unwrap();
        let spec = review["spec"].clone();
        review["status"] = json!({"allowed": (self.allows)(spec["user"].as_str().unwrap(), &spec["resourceAttributes"])});
        self.reviews.lock().unwrap().push(spec);
        drop(self.gate.read());
        (201, review)
    }

    pub fn reviews(&self) -> Vec<Value> {
        self.reviews.lock().unwrap().clone()
    }
}
