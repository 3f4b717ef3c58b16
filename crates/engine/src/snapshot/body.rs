//! An object as a tree, or as its place in a large dump. A tree takes about five times the memory
//! of its text, so the objects of such a dump are parsed again whenever they are needed.

use std::sync::Arc;

use opless_data::node::Node;
use opless_data::source::Source;
use opless_data::yaml::pieces::Piece;
use opless_kubernetes::{object, secrets};

#[derive(Clone)]
pub enum Body {
    Tree(Node),
    Text { holder: Arc<Holder>, piece: Piece, hides_secrets: bool },
}

/// What the objects of one document share.
pub struct Holder {
    pub source: Arc<Source>,
    /// Their list, without its items, if it gives them their type.
    pub list: Option<Node>,
}

impl Holder {
    /// The objects in `piece`; `None` if it does not read.
    pub fn objects(&self, piece: Piece) -> Option<Vec<Node>> {
        let mut document = piece.read(&self.source.text, self.source.start)?;
        let mut objects = Vec::new();
        if let Some(list) = &self.list {
            let item = std::mem::replace(&mut document, list.clone());
            document.set("items", Node::list([item], list.origin));
        }
        object::flatten_lists(document, &mut objects);
        Some(objects)
    }
}

impl Body {
    pub fn node(&self) -> Node {
        match self {
            Body::Tree(node) => node.clone(),
            Body::Text { holder, piece, hides_secrets } => {
                let mut object = holder
                    .objects(*piece)
                    .and_then(|mut it| it.pop())
                    .expect("it was read once before");
                if *hides_secrets {
                    secrets::remove_data(&mut object);
                }
                object
            }
        }
    }

    /// Without a Secret's data.
    pub fn without_secrets(mut self) -> Body {
        match &mut self {
            Body::Tree(node) => secrets::remove_data(node),
            Body::Text { hides_secrets, .. } => *hides_secrets = true,
        }
        self
    }
}
