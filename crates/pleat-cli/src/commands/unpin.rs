//! `pleat unpin`.

use pleat_context::Handle;

use crate::error::Result;
use crate::flags::ArchiveFlags;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The item's handle, as `pleat show` lists it under "Pinned"
    handle: Handle,

    #[command(flatten)]
    archive: ArchiveFlags,
}

pub(crate) fn run(args: Args) -> Result {
    let id = args.archive.open()?.order_unpin(&args.handle)?;
    output::note(format_args!(
        "{} is no longer pinned in {id}, and may leave the view at the next fold",
        args.handle
    ));
    Ok(())
}
