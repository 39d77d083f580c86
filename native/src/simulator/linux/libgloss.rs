//! The calls that newlib's libgloss makes on RISC-V, and that 32-bit Linux does not have.

use super::file_calls::{self, AT_FDCWD, FileAbi, path_at};
use super::{Caller, Process, Reply, SECOND, as_argument};

pub fn call_name(number: u32) -> Option<&'static str> {
    match number {
        62 => Some("lseek"),
        79 => Some("fstatat"),
        80 => Some("fstat"),
        169 => Some("gettimeofday"),
        1024 => Some("open"),
        1026 => Some("unlink"),
        1030 => Some("mkdir"),
        1033 => Some("access"),
        1038 => Some("stat"),
        1039 => Some("lstat"),
        _ => None,
    }
}

pub(super) fn serve(
    process: &mut Process,
    caller: &mut Caller,
    name: &str,
    args: [u64; 6],
) -> Reply {
    let (files, [first, second, ..]) = (&mut process.files, args.map(as_argument));
    match name {
        "open" => {
            let opening = FileAbi::of_libgloss(second).opening(second);
            files.open(caller, AT_FDCWD, &path_at(caller, first)?, opening)
        }
        "fstat" => file_calls::stat(files, caller, files.file(first)?, second),
        "stat" | "lstat" => {
            let file = files.named(AT_FDCWD, &path_at(caller, first)?, name == "stat")?;
            file_calls::stat(files, caller, file, second)
        }
        "gettimeofday" => time_of_day(process.tick(), caller, first),
        _ => file_calls::serve(files, caller, name, args, &process.abi.files),
    }
}

/// Newlib's `struct timeval` has 64 bits for the seconds, as has that of 64-bit Linux.
pub(super) fn time_of_day(nanoseconds: u128, caller: &mut Caller, at: u32) -> Reply {
    let (seconds, microseconds) = (nanoseconds / SECOND, nanoseconds % SECOND / 1000);
    if at != 0 {
        caller.write(at, &(seconds as u64).to_le_bytes())?;
        caller.write_longs(at.wrapping_add(8), &[microseconds as u32])?;
    }
    Ok(0)
}
