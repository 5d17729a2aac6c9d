//! A YAML document as kubectl composes it, with aliases followed, `<<` merged, and the place of
//! every key and item.

use std::{collections::HashMap, rc::Rc};

use libyaml_safer::{EventData, ScalarStyle};
use serde_json::Value;

use super::{
    SyntaxError,
    events::{Event, Events},
    kinds,
    scalar::Scalar,
};
use crate::{
    json::bounds::MAX_DEPTH,
    yaml::{
        MAX_NODES, MAX_REPEATED_BYTES, MAX_REPEATED_NODES, TOO_DEEP, TOO_LARGE, TOO_REPETITIVE,
    },
};

#[derive(Clone)]
pub struct Node {
    /// Where it starts, or for the value of a field, where its key does.
    pub offset: usize,
    pub content: Content,
}

#[derive(Clone)]
pub enum Content {
    Scalar(Scalar),
    List(Rc<Vec<Node>>),
    /// Of two fields with the same key, the later counts.
    Map(Rc<Vec<(String, Node)>>),
}

/// Like kubectl, stops where the first document ends, such as at a `...`. A Flink resource that is
/// lost that way is a fault.
pub fn parse(text: &str) -> Result<Node, SyntaxError> {
    let mut composer = Composer {
        events: Events::new(text),
        anchors: HashMap::new(),
        total: Size::default(),
        repeated: Size::default(),
        deepest: 0,
    };
    let mut root = Node::empty(0);
    loop {
        let event = composer.events.next()?;
        match event.data {
            EventData::StreamStart { .. } | EventData::DocumentStart { .. } => {}
            EventData::DocumentEnd { .. } | EventData::StreamEnd => {
                let rest = text.get(event.offset..).unwrap_or_default();
                if kinds::names_flink(rest) {
                    return Err(SyntaxError::new(
                        event.offset,
                        "the document ends here, and kubectl ignores the Flink resource that follows; put `---` before it",
                    ));
                }
                return Ok(root);
            }
            _ => root = composer.node(event, 0)?,
        }
    }
}

impl Node {
    pub fn empty(offset: usize) -> Self {
        Self {
            offset,
            content: Content::Scalar(Scalar::Null),
        }
    }

    /// Fails if two objects have run into one map, of which kubectl would keep only the later.
    pub fn check_separation(&self) -> Result<(), SyntaxError> {
        let fields = match &self.content {
            Content::Scalar(_) => return Ok(()),
            Content::List(items) => return items.iter().try_for_each(Self::check_separation),
            Content::Map(fields) => fields,
        };
        // What `<<` merges was written earlier, and is there to be replaced.
        let own = || fields.iter().filter(|(_, node)| node.offset >= self.offset);
        let second = |name| own().filter(|(key, _)| key == name).nth(1);
        if let (Some((_, version)), Some((_, kind))) = (second("apiVersion"), second("kind")) {
            return Err(SyntaxError::new(
                version.offset.min(kind.offset),
                "a second object starts here, and kubectl would lose the first; put `---` between them, or make each an item of a List",
            ));
        }
        own().try_for_each(|(_, node)| node.check_separation())
    }

    pub fn to_value(&self) -> Result<Value, SyntaxError> {
        match &self.content {
            Content::Scalar(scalar) => scalar.to_value().ok_or_else(|| {
                SyntaxError::new(
                    self.offset,
                    "Kubernetes has no `.inf` or `.nan`; quote the value",
                )
            }),
            Content::List(items) => items.iter().map(Self::to_value).collect(),
            Content::Map(fields) => fields
                .iter()
                .map(|(key, node)| Ok((key.clone(), node.to_value()?)))
                .collect(),
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Size {
    nodes: usize,
    bytes: usize,
}

impl Size {
    fn add(&mut self, other: Self) {
        self.nodes += other.nodes;
        self.bytes += other.bytes;
    }
}

struct Anchored {
    content: Content,
    size: Size,
    height: usize,
}

struct Composer<'a> {
    events: Events<'a>,
    anchors: HashMap<String, Anchored>,
    /// Of the document so far, with its aliases written out.
    total: Size,
    /// The part of that which came from aliases.
    repeated: Size,
    /// The greatest depth within the node that is being read.
    deepest: usize,
}

impl Composer<'_> {
    /// The node that starts with `event`, remembered under its anchor if it has one.
    fn node(&mut self, mut event: Event, depth: usize) -> Result<Node, SyntaxError> {
        let anchor = match &mut event.data {
            EventData::Scalar { anchor, .. }
            | EventData::SequenceStart { anchor, .. }
            | EventData::MappingStart { anchor, .. } => anchor.take(),
            _ => None,
        };
        if let Some(name) = &anchor {
            self.anchors.remove(name);
        }
        let (offset, before) = (event.offset, self.total);
        let deepest_outside = std::mem::replace(&mut self.deepest, depth);
        let content = self.content(event, depth)?;
        if let Some(name) = anchor {
            // An anchor of the same name within this node came later, and stays.
            self.anchors.entry(name).or_insert(Anchored {
                content: content.clone(),
                size: Size {
                    nodes: self.total.nodes - before.nodes,
                    bytes: self.total.bytes - before.bytes,
                },
                height: self.deepest - depth,
            });
        }
        self.deepest = self.deepest.max(deepest_outside);
        Ok(Node { offset, content })
    }

    fn content(
        &mut self,
        Event { offset, data }: Event,
        depth: usize,
    ) -> Result<Content, SyntaxError> {
        match data {
            EventData::Alias { anchor } => self.alias(&anchor, offset, depth),
            EventData::Scalar {
                tag, value, style, ..
            } => {
                self.count(
                    Size {
                        nodes: 1,
                        bytes: value.len(),
                    },
                    offset,
                    depth,
                )?;
                let scalar = match tag {
                    Some(tag) => Scalar::tagged(&tag, value).ok_or_else(|| {
                        SyntaxError::new(
                            offset,
                            "this value is not of the type that its `!!` tag names",
                        )
                    })?,
                    None if style == ScalarStyle::Plain => Scalar::plain(value),
                    None => Scalar::Text(value),
                };
                Ok(Content::Scalar(scalar))
            }
            collection => {
                self.count(Size { nodes: 1, bytes: 0 }, offset, depth + 1)?;
                if matches!(collection, EventData::SequenceStart { .. }) {
                    self.list(depth + 1)
                } else {
                    self.map(depth + 1)
                }
            }
        }
    }

    fn alias(&mut self, name: &str, offset: usize, depth: usize) -> Result<Content, SyntaxError> {
        let Some(Anchored {
            content,
            size,
            height,
        }) = self.anchors.get(name)
        else {
            // The name is not shown, since it may be a password that starts with `*`.
            let message = "this alias follows no complete anchor of its name; quote a text that starts with `*`";
            return Err(SyntaxError::new(offset, message));
        };
        self.repeated.add(*size);
        if self.repeated.nodes > MAX_REPEATED_NODES || self.repeated.bytes > MAX_REPEATED_BYTES {
            return Err(SyntaxError::new(offset, TOO_REPETITIVE));
        }
        let content = content.clone();
        self.count(*size, offset, depth + height)?;
        Ok(content)
    }

    fn count(&mut self, size: Size, offset: usize, depth: usize) -> Result<(), SyntaxError> {
        self.total.add(size);
        self.deepest = self.deepest.max(depth);
        if depth > MAX_DEPTH {
            Err(SyntaxError::new(offset, TOO_DEEP))
        } else if self.total.nodes > MAX_NODES {
            Err(SyntaxError::new(offset, TOO_LARGE))
        } else {
            Ok(())
        }
    }

    /// The start of the next item or key, or None at the end of the list or map.
    fn next_member(&mut self) -> Result<Option<Event>, SyntaxError> {
        let event = self.events.next()?;
        let is_end = matches!(event.data, EventData::SequenceEnd | EventData::MappingEnd);
        Ok((!is_end).then_some(event))
    }

    fn list(&mut self, depth: usize) -> Result<Content, SyntaxError> {
        let mut items = Vec::new();
        while let Some(item) = self.next_member()? {
            items.push(self.node(item, depth)?);
        }
        Ok(Content::List(items.into()))
    }

    fn map(&mut self, depth: usize) -> Result<Content, SyntaxError> {
        let mut fields = Vec::new();
        while let Some(key) = self.next_member()? {
            let (offset, is_merge) = (key.offset, is_merge_key(&key.data));
            let key = match self.node(key, depth)?.content {
                Content::Scalar(scalar) => scalar
                    .into_key()
                    .ok_or("this key is empty, null or too large a number; quote it"),
                _ => Err("a key cannot be a map or a list; quote a value that starts with `{{`"),
            };
            let key = key.map_err(|message| SyntaxError::new(offset, message))?;
            let value = self.events.next()?;
            let is_alias = matches!(value.data, EventData::Alias { .. });
            let value = Node {
                offset,
                ..self.node(value, depth)?
            };
            match &value.content {
                _ if !is_merge => fields.push((key, value)),
                // The first map of the list wins.
                Content::List(maps) if !is_alias => maps
                    .iter()
                    .rev()
                    .try_for_each(|map| merge(&mut fields, map))?,
                _ => merge(&mut fields, &value)?,
            }
        }
        Ok(Content::Map(fields.into()))
    }
}

fn is_merge_key(key: &EventData) -> bool {
    matches!(key, EventData::Scalar { value, plain_implicit, tag, .. }
        if value == "<<" && (*plain_implicit || tag.as_deref() == Some("tag:yaml.org,2002:merge")))
}

/// Against YAML's specification, kubectl lets merged fields replace those written before the `<<`.
fn merge(fields: &mut Vec<(String, Node)>, map: &Node) -> Result<(), SyntaxError> {
    let Content::Map(merged) = &map.content else {
        return Err(SyntaxError::new(
            map.offset,
            "`<<` takes a map, or a list of maps",
        ));
    };
    fields.extend_from_slice(merged);
    Ok(())
}
