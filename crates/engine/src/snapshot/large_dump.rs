//! Reads a large dump one object at a time, and keeps of each only its name and its place in the
//! text.

use std::collections::BTreeMap;
use std::sync::Arc;

use opless_data::limits;
use opless_data::source::Source;
use opless_data::yaml::pieces::{self, Document, Piece};
use opless_kubernetes::object;
use rayon::prelude::*;
use smol_str::SmolStr;

use super::body::{Body, Holder};
use super::load::{is_object, kind_key};
use super::{Item, SnapshotFile, is_snapshot};

/// By `apiVersion` and `kind`.
pub type Unread = BTreeMap<(SmolStr, SmolStr), Vec<Item<()>>>;

/// Objects that are parsed side by side.
const BATCH: usize = 4096;

/// `None` if `source` must be read whole: it is a snapshot, or has an alias or a mistake.
pub fn read(source: &Arc<Source>, cluster: Option<SmolStr>) -> Option<SnapshotFile> {
    let plain = Arc::new(Holder { source: source.clone(), list: None });
    let mut documents = Vec::new();
    let mut pieces = Vec::<(Arc<Holder>, Piece)>::new();
    for document in pieces::cut(&source.text, source.start) {
        let (holder, own) = match document {
            Document::Whole(piece) if piece.bytes() > limits::DUMP_BYTES => return None,
            Document::Whole(piece) => (plain.clone(), vec![piece]),
            Document::Listed { rest, items } => {
                let mut objects = Vec::new();
                object::flatten_lists(rest.clone(), &mut objects);
                if !objects.is_empty() {
                    return None;
                }
                let list = Some(rest.clone()).filter(|list| list["kind"].text() != "List");
                documents.push(rest);
                (Arc::new(Holder { source: source.clone(), list }), items)
            }
        };
        pieces.extend(own.into_iter().map(|piece| (holder.clone(), piece)));
    }

    let mut unread = Unread::new();
    for batch in pieces.chunks(BATCH) {
        let item = |(holder, piece): &(Arc<Holder>, Piece)| match &holder.objects(*piece)?[..] {
            [object] if is_object(object) && !is_snapshot(object) => {
                let body =
                    Body::Text { holder: holder.clone(), piece: *piece, hides_secrets: false };
                let item = Item { body, ..Item::new(object.clone(), ()) };
                Some(Some((kind_key(object), item)))
            }
            _ => Some(None),
        };
        let items = batch.par_iter().map(item).collect::<Option<Vec<_>>>()?;
        for ((holder, piece), item) in batch.iter().zip(items) {
            match item {
                Some((key, item)) => unread.entry(key).or_default().push(item),
                // An empty document, or a list that has no items on lines of their own.
                None if !Arc::ptr_eq(holder, &plain) => return None,
                None => match piece.read(&source.text, source.start) {
                    Some(document) if document.is_null() => {}
                    Some(document) if !is_snapshot(&document) => documents.push(document),
                    _ => return None,
                },
            }
        }
    }
    unread.values_mut().for_each(Vec::shrink_to_fit);
    Some(SnapshotFile { unread: Arc::new(unread), ..SnapshotFile::new(cluster, documents) })
}
