//! Finds the packs that one pack uses, where there is no project to say.

use std::path::Path;

use opless_data::diagnostic::Diagnostics;
use opless_engine::pack::{Pack, Remote, uses};
use opless_io::fetch::Fetcher;
use opless_io::files::Files;
use opless_io::load;

use super::Connection;

/// `pack`, with those that it uses if it needs their files: the newest published ones that fit, and
/// those that it only names from beside `folder` or from the project above.
pub fn linked(
    pack: Pack,
    folder: &Path,
    connection: &Connection,
    files: &Files,
) -> Result<Pack, Diagnostics> {
    if pack.release.uses.is_empty() || pack.compiled(&files.sources).is_ok() {
        return Ok(pack);
    }
    let mut packs = load::Used::by(&pack, folder, false, files)?.packs;
    packs.push(pack.clone());
    let misfit = connection.with(|network| {
        let mut fetcher = Fetcher::new(network, folder);
        uses::follow(&mut packs, &mut |remote: &Remote| {
            let content = fetcher.newest(remote).map_err(|error| error.at(remote.origin))?;
            content.pack(&remote.location.to_string(), &files.sources)
        })
    })?;
    let linked = packs.into_iter().find(|it| it.name == pack.name).unwrap_or(pack);
    misfit.map_or(Ok(linked), |misfit| Err(misfit.error().into()))
}
