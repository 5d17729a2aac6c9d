//! A plain client of the Kubernetes API, which sends JSON exactly as the test wrote it.

use reqwest::{Method, blocking::Client};
use serde_json::{Value, json};

/// The API server, as one identity sees it.
#[derive(Clone)]
pub struct Api {
    pub(crate) client: Client,
    pub(crate) url: String,
    pub(crate) token: String,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub body: Value,
    pub warnings: Vec<String>,
}

impl Reply {
    pub fn is_ok(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// The body of a success.
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(self.is_ok(), "{}: {}", self.status, self.body["message"]);
        self.body
    }

    /// The message of a refusal with this status.
    #[track_caller]
    pub fn refused(self, status: u16) -> String {
        assert_eq!(self.status, status, "{}", self.body);
        self.body["message"].as_str().unwrap().to_owned()
    }
}

impl Api {
    pub fn send(&self, method: Method, path: &str, content_type: &str, body: &Value) -> Reply {
        let mut request = self
            .client
            .request(method, format!("{}{path}", self.url))
            .bearer_auth(&self.token);
        if !body.is_null() {
            request = request
                .header("content-type", content_type)
                .body(body.to_string());
        }
        let response = request.send().unwrap();
        let warnings = response.headers().get_all("warning").iter();
        let warnings = warnings
            .map(|value| String::from_utf8_lossy(value.as_bytes()).into())
            .collect();
        let status = response.status().as_u16();
        Reply {
            status,
            warnings,
            body: serde_json::from_slice(&response.bytes().unwrap()).unwrap_or_default(),
        }
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send(Method::GET, path, "", &Value::Null)
    }

    pub fn delete(&self, path: &str) -> Reply {
        self.send(Method::DELETE, path, "", &Value::Null)
    }

    pub fn post(&self, path: &str, body: &Value) -> Reply {
        self.send(Method::POST, path, "application/json", body)
    }

    pub fn put(&self, path: &str, body: &Value) -> Reply {
        self.send(Method::PUT, path, "application/json", body)
    }

    pub fn merge_patch(&self, path: &str, patch: &Value) -> Reply {
        self.send(Method::PATCH, path, "application/merge-patch+json", patch)
    }

    pub fn create(&self, object: &Value) -> Reply {
        self.post(&collection_of(object), object)
    }

    pub fn dry_run(&self, object: &Value) -> Reply {
        self.post(&format!("{}?dryRun=All", collection_of(object)), object)
    }

    /// Creates each object, or replaces the one that is there.
    #[track_caller]
    pub fn apply<'a>(&self, objects: impl IntoIterator<Item = &'a Value>) {
        for object in objects {
            let mut reply = self.create(object);
            if reply.status == 409 {
                let (path, mut object) = (path_of(object), object.clone());
                object["metadata"]["resourceVersion"] =
                    self.get(&path).ok()["metadata"]["resourceVersion"].take();
                reply = self.put(&path, &object);
            }
            reply.ok();
        }
    }

    #[track_caller]
    pub fn create_namespace(&self, name: &str, labels: &Value) {
        self.apply([
            &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}),
        ]);
    }

    /// The API as a ServiceAccount sees it, through a real token.
    #[track_caller]
    pub fn as_account(&self, namespace: &str, name: &str) -> Self {
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token");
        let issued = self
            .post(&path, &json!({"spec": {"expirationSeconds": 7200}}))
            .ok();
        Self {
            token: issued["status"]["token"].as_str().unwrap().into(),
            ..self.clone()
        }
    }
}

/// The API path of an object.
pub fn path_of(object: &Value) -> String {
    format!(
        "{}/{}",
        collection_of(object),
        object["metadata"]["name"].as_str().unwrap()
    )
}

fn collection_of(object: &Value) -> String {
    let version = object["apiVersion"].as_str().unwrap();
    let root = if version.contains('/') { "apis" } else { "api" };
    let namespace = object["metadata"]["namespace"]
        .as_str()
        .map(|name| format!("/namespaces/{name}"));
    let kind = object["kind"].as_str().unwrap().to_lowercase();
    format!("/{root}/{version}{}/{kind}s", namespace.unwrap_or_default())
}
