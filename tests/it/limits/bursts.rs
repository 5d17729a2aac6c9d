//! What the server asks of a simulated API server, and over how many connections.

use std::{
    collections::HashSet,
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{
        Arc, Mutex, RwLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
};

use harness::eventually;
use serde_json::{Value, json};

use crate::support::{Answer, Server, assert_contains, deployment, review, sample};

const OPERATOR: &str = "system:serviceaccount:flink-operator:flink-operator";

/// Has every namespace and ServiceAccount, and answers access reviews.
struct ApiServer {
    allows: fn(user: &str, attributes: &Value) -> bool,
    connections: AtomicUsize,
    /// The spec of each access review.
    reviews: Mutex<Vec<Value>>,
    /// While a test holds this, no access review is answered.
    gate: RwLock<()>,
}

impl ApiServer {
    fn start(allows: fn(&str, &Value) -> bool) -> (Arc<Self>, Server) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let kubeconfig = json!({
            "clusters": [{"name": "test", "cluster": {"server": format!("http://{}", listener.local_addr().unwrap())}}],
            "contexts": [{"name": "test", "context": {"cluster": "test"}}],
            "current-context": "test",
        });
        let api = Arc::new(Self {
            allows,
            connections: 0.into(),
            reviews: <_>::default(),
            gate: <_>::default(),
        });
        let shared = Arc::clone(&api);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                shared.connections.fetch_add(1, Relaxed);
                let api = Arc::clone(&shared);
                thread::spawn(move || api.serve(&stream));
            }
        });
        let config = "operators: [{version: 1.15.0, defaults: none}]\nonClusterError: deny";
        let server = Server::spawn(config, |command, folder| {
            command.env(
                "KUBECONFIG",
                folder.write("kubeconfig", kubeconfig.to_string()),
            );
        });
        (api, server)
    }

    fn serve(&self, mut stream: &TcpStream) -> io::Result<()> {
        let mut reader = BufReader::new(stream);
        loop {
            let lines = reader.by_ref().lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let Some(path) = head.first().and_then(|line| line.split([' ', '?']).nth(1)) else {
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
                "HTTP/1.1 {status} -\r\ncontent-length: {}\r\n\r\n{answer}",
                answer.len()
            );
            stream.write_all(response.as_bytes())?;
        }
    }

    fn answer(&self, path: &str, body: &[u8]) -> (u16, Value) {
        if path.starts_with("/api/v1/namespaces/") {
            return (200, json!({"metadata": {}}));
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

    fn reviews(&self) -> Vec<Value> {
        self.reviews.lock().unwrap().clone()
    }
}

fn create_in(namespace: &str) -> Value {
    review(
        &deployment(&format!("metadata: {{namespace: {namespace}}}")),
        None,
    )
}

fn validate(server: &Server, review: &Value) -> Answer {
    server.ask("/validate?timeout=30s", review)
}

#[test]
fn a_burst_shares_its_connections_and_its_questions() {
    let (api, server) = ApiServer::start(|_, _| true);
    let creates: Vec<_> = (0..100)
        .map(|number| create_in(&format!("team-{}", number / 2)))
        .collect();
    thread::scope(|scope| {
        for create in &creates {
            scope.spawn(|| {
                let answer = validate(&server, create);
                assert_eq!((answer.denial(), &*answer.warnings()), (None, ""));
            });
        }
    });

    assert!(
        api.connections.load(Relaxed) <= 32,
        "{:?} connections",
        api.connections
    );
    let reviews = api.reviews();
    assert_eq!(
        reviews.iter().collect::<HashSet<_>>().len(),
        reviews.len(),
        "a question was asked twice"
    );
    let (operators, jobs): (Vec<_>, Vec<_>) =
        reviews.iter().partition(|spec| spec["user"] == OPERATOR);
    let namespaces: HashSet<_> = operators
        .iter()
        .map(|spec| spec["resourceAttributes"]["namespace"].as_str())
        .collect();
    assert_eq!(namespaces, [None, Some("flink-operator")].into());
    // Four verbs on pods, and one on the JobManager's Deployment.
    assert_eq!(jobs.len(), 50 * 5);
}

#[test]
fn a_no_to_a_wider_question_is_never_a_refusal() {
    let (_api, server) = ApiServer::start(|user, asked| {
        let has_the_name =
            user == OPERATOR || asked["resource"] != "deployments" || asked["name"] == "orders";
        has_the_name
            && asked["namespace"].is_string()
            && !(user == OPERATOR && asked["namespace"] == "other")
    });
    for _ in 0..2 {
        let answer = validate(&server, &create_in("flink"));
        assert_eq!((answer.denial(), &*answer.warnings()), (None, ""));
    }
    // Nor does a narrow yes answer for another namespace or another name.
    assert_contains(
        validate(&server, &create_in("other")).denial().unwrap(),
        &["[rbac/operator]", "in other"],
    );
    let renamed = review(&deployment("metadata: {name: refunds}"), None);
    assert_contains(
        validate(&server, &renamed).denial().unwrap(),
        &["flink/flink cannot get deployments"],
    );
}

#[test]
fn a_large_request_that_waits_for_the_api_server_holds_up_no_other() {
    let (api, server) = ApiServer::start(|_, _| true);
    let env: Value = (0..5000)
        .map(|number| json!({"name": format!("V{number}"), "value": "1"}))
        .collect();
    let (mut resource, mut pod) = (create_in("flink"), sample("pod-taskmanager-plugins"));
    resource["request"]["object"]["spec"]["podTemplate"] =
        json!({"spec": {"containers": [{"name": "flink-main-container", "env": env}]}});
    pod["request"]["object"]["spec"]["containers"][0]["env"] = env;

    thread::scope(|scope| {
        let gate = api.gate.write().unwrap();
        let waiting = scope.spawn(|| validate(&server, &resource));
        eventually("a question", || api.reviews().pop());
        assert!(!server.ask("/mutate?timeout=30s", &pod).patch().is_empty());
        assert_eq!(server.ask("/mutate?timeout=30s", &resource).denial(), None);
        drop(gate);
        // Had the others waited for it, it would have run into its deadline and been denied.
        assert_eq!(waiting.join().unwrap().denial(), None);
    });
}
