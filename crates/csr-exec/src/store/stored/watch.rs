//! Tells cheaply that no file in a folder has been written to.

use std::path::Path;

/// Asking it takes one system call, where looking at the files would take one for each.
#[cfg(target_os = "linux")]
pub(super) struct Watch {
    events: std::os::fd::OwnedFd,
    /// A forked child shares the queue of events, and must not take its parent's.
    owner: u32,
}

#[cfg(target_os = "linux")]
impl Watch {
    pub fn new(folder: &Path) -> Option<Self> {
        use rustix::fs::inotify::{CreateFlags, init};
        let events = init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).ok()?;
        Self { events, owner: std::process::id() }.renewed(folder)
    }

    /// Also watches a folder that has replaced the first.
    pub fn renewed(self, folder: &Path) -> Option<Self> {
        use rustix::fs::inotify::{WatchFlags, add_watch};
        add_watch(&self.events, folder, WatchFlags::MODIFY).ok().map(|_| self)
    }

    /// Whether nothing was written since the last call.
    pub fn is_quiet(&self) -> bool {
        let mut buffer = [0_u8; 4096];
        let read = std::iter::from_fn(|| rustix::io::read(&self.events, &mut buffer).ok());
        self.owner == std::process::id() && read.count() == 0
    }
}

#[cfg(not(target_os = "linux"))]
pub(super) enum Watch {}

#[cfg(not(target_os = "linux"))]
impl Watch {
    pub fn new(_: &Path) -> Option<Self> {
        None
    }

    pub fn renewed(self, _: &Path) -> Option<Self> {
        None
    }

    pub fn is_quiet(&self) -> bool {
        match *self {}
    }
}
