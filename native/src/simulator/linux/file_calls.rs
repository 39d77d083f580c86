//! The system calls on files: where each has its arguments, and the records that it fills in.

use super::file_system::Kind;
use super::files::{File, Files, Opening, spans};
use super::{Caller, Errno, Failure, Reply, as_argument};

pub const AT_FDCWD: u32 = -100i32 as u32;
pub const AT_SYMLINK_NOFOLLOW: u32 = 0x100;
pub const O_CLOEXEC: u32 = 0x8_0000;
const AT_REMOVEDIR: u32 = 0x200;
const PATH_MAX: u32 = 4096;

/// How a call is given a place in a file.
#[derive(Clone, Copy)]
enum Offset {
    Whole,
    Pair,
    /// After an argument that is left unused.
    AlignedPair,
}

/// What differs between the instruction sets' calls on files.
#[derive(Clone, Copy)]
pub struct FileAbi {
    create: u32,
    exclusive: u32,
    truncate: u32,
    pub(super) append: u32,
    /// `F_SETLK` and `F_SETLKW`
    pub(super) locking: [u32; 2],
    offset: Offset,
    /// `ENAMETOOLONG`, `ENOTEMPTY` and `ELOOP`
    errors: [u32; 3],
}

impl FileAbi {
    pub const RISCV32: Self = FileAbi {
        create: 0x40,
        exclusive: 0x80,
        truncate: 0x200,
        append: 0x400,
        locking: [13, 14],
        offset: Offset::Pair,
        errors: [36, 39, 40],
    };
    pub const RISCV64: Self = FileAbi { locking: [6, 7], offset: Offset::Whole, ..Self::RISCV32 };
    pub const MIPS: Self = FileAbi {
        create: 0x100,
        exclusive: 0x400,
        truncate: 0x200,
        append: 0x8,
        locking: [34, 35],
        offset: Offset::AlignedPair,
        errors: [78, 93, 90],
    };
    const NEWLIB: Self =
        FileAbi { create: 0x200, exclusive: 0x800, truncate: 0x400, append: 0x8, ..Self::RISCV32 };

    /// libgloss passes newlib's own flags on, and only some toolchains give those Linux's values.
    pub(super) fn of_libgloss(flags: u32) -> Self {
        if flags & Self::RISCV32.create != 0 { Self::RISCV32 } else { Self::NEWLIB }
    }

    pub(super) fn number_of(&self, errno: Errno) -> u32 {
        match errno {
            Errno::NameTooLong => self.errors[0],
            Errno::NotEmpty => self.errors[1],
            Errno::Loop => self.errors[2],
            _ => errno as u32,
        }
    }

    pub(super) fn opening(&self, flags: u32) -> Opening {
        let has = |flag| flags & flag != 0;
        Opening {
            mode: flags & 3,
            creates: has(self.create),
            is_exclusive: has(self.create) && has(self.exclusive),
            truncates: has(self.truncate),
            appends: has(self.append),
            wants_folder: has(0x1_0000),
            stops_at_link: has(0x2_0000),
            closes_on_exec: has(O_CLOEXEC),
            is_nameless: has(0x40_0000),
        }
    }

    fn offset(&self, arguments: &[u64]) -> Result<u64, Errno> {
        let offset = match self.offset {
            Offset::Whole => arguments[0] as i64,
            Offset::Pair => pair(arguments[0], arguments[1]),
            Offset::AlignedPair => pair(arguments[1], arguments[2]),
        };
        offset.try_into().map_err(|_| Errno::Invalid)
    }
}

fn pair(low: u64, high: u64) -> i64 {
    (high << 32 | u64::from(low as u32)) as i64
}

pub fn path_at(caller: &Caller, at: u32) -> Result<Vec<u8>, Errno> {
    let mut path = Vec::new();
    for offset in 0..PATH_MAX {
        match caller.read(at.wrapping_add(offset), 1)?[0] {
            0 => return Ok(path),
            byte => path.push(byte),
        }
    }
    Err(Errno::NameTooLong)
}

/// An older call as the one that takes a folder for each path, and any other as it is.
fn modernised(name: &str, args: [u32; 6]) -> (&str, [u32; 6]) {
    let [first, second, third, ..] = args;
    match name {
        "open" => ("openat", [AT_FDCWD, first, second, 0, 0, 0]),
        "access" => ("faccessat", [AT_FDCWD, first, second, 0, 0, 0]),
        "mkdir" => ("mkdirat", [AT_FDCWD, first, 0, 0, 0, 0]),
        "unlink" => ("unlinkat", [AT_FDCWD, first, 0, 0, 0, 0]),
        "rmdir" => ("unlinkat", [AT_FDCWD, first, AT_REMOVEDIR, 0, 0, 0]),
        "rename" => ("renameat2", [AT_FDCWD, first, AT_FDCWD, second, 0, 0]),
        "renameat" => ("renameat2", [first, second, third, args[3], 0, 0]),
        "readlink" => ("readlinkat", [AT_FDCWD, first, second, third, 0, 0]),
        "chmod" => ("fchmodat", [AT_FDCWD, first, 0, 0, 0, 0]),
        "symlink" => ("symlinkat", [first, AT_FDCWD, second, 0, 0, 0]),
        _ => (name, args),
    }
}

pub fn serve(
    files: &mut Files,
    caller: &mut Caller,
    name: &str,
    whole: [u64; 6],
    abi: &FileAbi,
) -> Reply {
    let (name, args) = modernised(name, whole.map(as_argument));
    let [first, second, third, fourth, fifth, _] = args;
    let is_wide = caller.word_bytes == 8;
    let path = |at| path_at(caller, at);
    match name {
        "read" => files.read(caller, first, &[[second, third]], None),
        "write" => files.write(caller, first, &[[second, third]], None),
        "readv" => files.read(caller, first, &spans(caller, second, third)?, None),
        "writev" => files.write(caller, first, &spans(caller, second, third)?, None),
        "pread64" => files.read(caller, first, &[[second, third]], Some(abi.offset(&whole[3..])?)),
        "pwrite64" => {
            files.write(caller, first, &[[second, third]], Some(abi.offset(&whole[3..])?))
        }
        "copy_file_range" => files.copy(caller, [first, third], [second, fourth], fifth),
        "getrandom" => files.random(caller, first, second, third),
        "lseek" => {
            let offset = if is_wide { whole[1] as i64 } else { (second as i32).into() };
            let position = files.seek(first, offset, third)?;
            Ok(i32::try_from(position).map_err(|_| Failure::Unsupported)? as u32)
        }
        "llseek" | "_llseek" => {
            let position = files.seek(first, pair(whole[2], whole[1]), fifth)?;
            caller.write(fourth, &position.to_le_bytes())?;
            Ok(0)
        }
        "ftruncate" | "ftruncate64" => files.truncate(caller, first, abi.offset(&whole[1..])?),
        "truncate" | "truncate64" => {
            let (size, writing) = (abi.offset(&whole[1..])?, abi.opening(1));
            let number = files.open(caller, AT_FDCWD, &path_at(caller, first)?, writing)?;
            let reply = files.truncate(caller, number, size);
            files.close(number).and(reply)
        }
        // There is no disk to wait for, and no other process to lock out.
        "fsync" | "fdatasync" | "flock" | "fadvise64" | "fadvise64_64" => {
            Ok(files.file(first).map(|_| 0)?)
        }

        // Owners, permissions and times are not kept, but a program that copies them must go on.
        "fchmod" | "fchown" => Ok(files.file(first).map(|_| 0)?),
        "utimensat" | "utimensat_time64" if second == 0 => Ok(files.file(first).map(|_| 0)?),
        "fchmodat" | "utimensat" | "utimensat_time64" => {
            files.named(first, &path(second)?, true).map(|_| 0)
        }

        "openat" => files.open(caller, first, &path_at(caller, second)?, abi.opening(third)),
        "close" => files.close(first),
        "dup" => files.duplicate(first, 0, false),
        "dup2" => files.replace(first, second, 0),
        "dup3" if first == second => Err(Errno::Invalid.into()),
        "dup3" => files.replace(first, second, third),
        "fcntl" | "fcntl64" => files.control(first, second, third, abi),
        "ioctl" => files.control_device(first, second),

        "faccessat" | "faccessat2" => files.access(first, &path(second)?, third),
        "statx" => statx(files, caller, files.named_or_open(first, &path(second)?, third)?, fifth),
        "fstat" if is_wide => stat(files, caller, files.file(first)?, second),
        "newfstatat" | "fstatat" => {
            stat(files, caller, files.named_or_open(first, &path(second)?, fourth)?, third)
        }
        "getdents64" => list(files, caller, first, second, third),
        "mkdirat" => files.make_folder(first, &path(second)?),
        "symlinkat" => files.make_link(second, &path(third)?, path(first)?),
        "unlinkat" => files.remove(first, &path(second)?, third & AT_REMOVEDIR != 0),
        "renameat2" if fifth == 0 => files.rename((first, &path(second)?), (third, &path(fourth)?)),
        "readlinkat" => {
            let mut target = files.link_target(first, &path(second)?)?;
            target.truncate(fourth as usize);
            caller.write(third, &target)?;
            Ok(target.len() as u32)
        }
        "chdir" => files.enter(files.named(AT_FDCWD, &path(first)?, true)?),
        "fchdir" => files.enter(files.file(first)?),
        "getcwd" => {
            let mut path = files.tree.path_of(files.tree.working_folder)?;
            path.extend(if path.is_empty() { &b"/\0"[..] } else { b"\0" });
            if path.len() > second as usize {
                return Err(Errno::Range.into());
            }
            caller.write(first, &path)?;
            Ok(path.len() as u32)
        }
        _ => Err(Failure::Unsupported),
    }
}

const BLOCK_SIZE: u32 = 4096;

/// Fills in a `struct statx`. Every time is zero.
fn statx(files: &Files, caller: &mut Caller, file: File, at: u32) -> Reply {
    const BASIC_FIELDS: u32 = 0x7ff;
    let status = files.status(file);
    let mut fields = [0; 64];
    (fields[0], fields[1], fields[4]) = (BASIC_FIELDS, BLOCK_SIZE, status.links);
    (fields[5], fields[6], fields[7]) = (status.owner, status.owner, status.mode);
    (fields[8], fields[10], fields[12]) = (status.inode, status.size, status.size.div_ceil(512));
    fields[32..34].copy_from_slice(&status.device);
    caller.write_words(at, &fields)?;
    Ok(0)
}

/// Fills in RISC-V's `struct stat`; at 32 bits, as far as every version of libgloss has it.
pub fn stat(files: &Files, caller: &mut Caller, file: File, at: u32) -> Reply {
    let status = files.status(file);
    let [major, minor] = status.device;
    let mut fields = [0; 32];
    (fields[2], fields[4], fields[5]) = (status.inode, status.mode, status.links);
    (fields[6], fields[7], fields[8]) = (status.owner, status.owner, major << 8 | minor);
    (fields[12], fields[14], fields[16]) = (status.size, BLOCK_SIZE, status.size.div_ceil(512));
    caller.write_words(at, &fields[..if caller.word_bytes == 8 { 32 } else { 26 }])?;
    Ok(0)
}

/// Fills a buffer with as many `struct linux_dirent64` as fit.
fn list(files: &mut Files, caller: &mut Caller, number: u32, at: u32, room: u32) -> Reply {
    let (mut records, mut is_full) = (Vec::new(), false);
    files.list(number, |name, inode, kind, next| {
        let kind = match kind {
            Kind::Withheld => 0,
            Kind::Folder => 4,
            Kind::File => 8,
            Kind::Link => 10,
        };
        let length = (20 + name.len()).next_multiple_of(8);
        let end = records.len() + length;
        is_full = end > room as usize;
        if !is_full {
            records.extend([u64::from(inode), next].map(u64::to_le_bytes).as_flattened());
            records.extend([&(length as u16).to_le_bytes(), &[kind][..], name].concat());
            records.resize(end, 0);
        }
        !is_full
    })?;
    if is_full && records.is_empty() {
        return Err(Errno::Invalid.into());
    }
    caller.write(at, &records)?;
    Ok(records.len() as u32)
}
