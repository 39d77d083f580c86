//! The process's files, for a debugger that serves the program in place of Linux.

use super::file_calls::AT_FDCWD;
use super::files::{O_RDONLY, O_RDWR, O_WRONLY, Opening};
use super::{Caller, Process};
use crate::simulator::Stop;
use crate::simulator::memory::Memory;

/// What semihosting asks of a file.
pub enum FileRequest<'a> {
    /// With the place of its mode among `r`, `r+`, `w`, `w+`, `a` and `a+`.
    Open(&'a [u8], u32),
    Close(u32),
    Read(u32, [u32; 2]),
    Write(u32, [u32; 2]),
    Seek(u32, u32),
    Length(u32),
    Remove(&'a [u8]),
    Rename(&'a [u8], &'a [u8]),
}

fn opening(mode: u32) -> Opening {
    let (letter, updates) = (mode / 2, mode % 2 == 1);
    Opening {
        mode: if updates { O_RDWR } else { [O_RDONLY, O_WRONLY][usize::from(letter > 0)] },
        creates: letter > 0,
        truncates: letter == 1,
        appends: letter > 1,
        ..Opening::default()
    }
}

impl Process {
    /// The request's result, or its negated error number.
    pub fn request(&mut self, memory: &mut Memory, request: FileRequest) -> Result<i64, Stop> {
        let (files, caller) = (
            &mut self.files,
            &mut Caller { memory, answer: None, word_bytes: self.abi.word_bytes },
        );
        let reply = match request {
            FileRequest::Open(path, mode) => files.open(caller, AT_FDCWD, path, opening(mode)),
            FileRequest::Close(number) => files.close(number),
            FileRequest::Read(number, span) => files.read(caller, number, &[span], None),
            FileRequest::Write(number, span) => files.write(caller, number, &[span], None),
            FileRequest::Seek(number, to) => files.seek(number, to.into(), 0).map(|_| 0),
            FileRequest::Length(number) => {
                files.file(number).map(|file| files.status(file).size).map_err(Into::into)
            }
            FileRequest::Remove(path) => files.remove(AT_FDCWD, path, false),
            FileRequest::Rename(from, to) => files.rename((AT_FDCWD, from), (AT_FDCWD, to)),
        };
        // No other request is ever unsupported.
        self.result_of(reply, || "open".into())
    }
}
