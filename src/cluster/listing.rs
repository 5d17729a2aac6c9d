//! Reads a list from the API server, in pages of a bounded size.
//!
//! The API server limits a page only by its number of items. So a page that turns out too large is
//! dropped unread, and asked for again with fewer.

use http_body_util::{BodyExt, LengthLimitError, Limited};
use kube::{
    Client,
    api::ListParams,
    core::{Request, Selector, Status},
};
use serde::{Deserialize, de::DeserializeOwned};

use crate::{
    flink::{self, Kind},
    kubernetes::Name,
};

const MAX_ITEMS: u32 = 200;
/// A page of one item may be larger. The API server bounds that by what it stores.
const MAX_BYTES: usize = 4 << 20;

/// How far a list has been read.
pub struct Listing {
    path: String,
    /// None after the last page.
    next: Option<ListParams>,
}

#[derive(Deserialize)]
struct Page<T> {
    items: Vec<T>,
    metadata: Continuation,
}

#[derive(Deserialize)]
struct Continuation {
    #[serde(default, rename = "continue")]
    token: String,
}

impl Listing {
    /// The objects at a collection's path that have these labels.
    pub fn new(path: String, labels: &Selector) -> Self {
        let first = ListParams::default().labels_from(labels).limit(MAX_ITEMS);
        Self {
            path,
            next: Some(first),
        }
    }

    /// The resources of a kind, in one namespace or in all.
    pub fn of_kind(kind: Kind, namespace: Option<&Name>) -> Self {
        let scope = namespace.map(|name| format!("/namespaces/{name}"));
        let scope = scope.unwrap_or_default();
        let path = format!("/apis/{}{scope}/{}", flink::API_VERSION, kind.plural());
        Self::new(path, &Selector::default())
    }

    pub fn is_finished(&self) -> bool {
        self.next.is_none()
    }

    /// Makes one call. It may give no items although more follow. An error finishes the listing.
    pub(super) async fn read<T: DeserializeOwned>(
        &mut self,
        client: &Client,
    ) -> Result<Vec<T>, kube::Error> {
        let Some(parameters) = self.next.take() else {
            return Ok(Vec::new());
        };
        let request = Request::new(&self.path).list(&parameters);
        let request = request.map_err(kube::Error::BuildRequest)?;
        let (head, body) = client.send(request.map(Into::into)).await?.into_parts();

        let count = parameters.limit.unwrap_or(MAX_ITEMS);
        let room = if count == 1 { usize::MAX } else { MAX_BYTES };
        let body = match Limited::new(body, room).collect().await {
            Ok(body) => body.to_bytes(),
            Err(error) if error.is::<LengthLimitError>() => {
                self.next = Some(parameters.limit(count.div_ceil(4)));
                return Ok(Vec::new());
            }
            Err(error) => return Err(kube::Error::Service(error)),
        };

        if !head.status.is_success() {
            let status = status_of(head.status.as_u16(), &body);
            // A list that outlasts its snapshot is offered the rest of a newer one.
            let offered = status.metadata.as_ref();
            return match (status.code, offered.and_then(|it| it.continue_.as_ref())) {
                (410, Some(token)) => {
                    self.next = Some(parameters.continue_token(token));
                    Ok(Vec::new())
                }
                _ => Err(kube::Error::Api(status.boxed())),
            };
        }
        let page: Page<T> = serde_json::from_slice(&body).map_err(kube::Error::SerdeError)?;
        if !page.metadata.token.is_empty() {
            let has_room = body.len() < MAX_BYTES / 4;
            let count = if has_room { count * 2 } else { count };
            let parameters = parameters.limit(count.min(MAX_ITEMS));
            self.next = Some(parameters.continue_token(&page.metadata.token));
        }
        Ok(page.items)
    }
}

/// A proxy, or a path that does not exist, answers with plain text.
fn status_of(code: u16, body: &[u8]) -> Status {
    serde_json::from_slice(body).unwrap_or_else(|_| {
        Status::failure(String::from_utf8_lossy(body).trim(), "").with_code(code)
    })
}

#[cfg(test)]
mod tests {
    use std::{collections::HashMap, convert::Infallible};

    use hyper::{Request, Response};
    use kube::client::Body;
    use serde_json::{Value, json};

    use super::*;

    /// An API server whose item at each position has that many bytes.
    fn serving(sizes: Vec<usize>) -> Client {
        let answer = move |request: Request<Body>| {
            let query = request.uri().query().unwrap().as_bytes();
            let query: HashMap<_, _> = url::form_urlencoded::parse(query).collect();
            let number = |name| query.get(name).map_or(0, |text| text.parse().unwrap());
            let start: usize = number("continue");
            let end = sizes.len().min(start + number("limit"));
            let items = (start..end).map(|at| format!(r#"[{at}, "{}"]"#, "x".repeat(sizes[at])));
            let metadata = if end < sizes.len() {
                json!({"continue": end.to_string()})
            } else {
                json!({})
            };
            let items = items.collect::<Vec<_>>().join(",");
            let page = format!(r#"{{"metadata": {metadata}, "items": [{items}]}}"#);
            async { Ok::<_, Infallible>(Response::new(Body::from(page.into_bytes()))) }
        };
        Client::new(tower::service_fn(answer), "default")
    }

    #[tokio::test]
    async fn every_item_comes_once_in_pages_of_bounded_size() {
        let sizes = [vec![1 << 20; 6], vec![5 << 20], vec![10; 1000]].concat();
        let client = serving(sizes.clone());
        let mut listing = Listing::new("/things".into(), &Selector::default());
        let (mut positions, mut calls) = (Vec::new(), 0);
        while !listing.is_finished() {
            let page: Vec<(usize, Value)> = listing.read(&client).await.unwrap();
            let bytes: usize = page.iter().map(|(at, _)| sizes[*at]).sum();
            assert!(bytes <= MAX_BYTES || page.len() == 1, "{bytes}");
            positions.extend(page.iter().map(|(at, _)| *at));
            calls += 1;
        }
        assert_eq!(positions, (0..sizes.len()).collect::<Vec<_>>());
        assert!(calls < 30, "the pages did not grow again: {calls} calls");
    }
}
