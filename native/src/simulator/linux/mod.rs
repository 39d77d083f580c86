//! The little of Linux that a C library needs. A call does what it does there, or is refused.
//! Nothing here touches the host, and time and randomness are the same in every run and every build.

mod debugger;
mod file_calls;
mod file_system;
mod files;
mod libgloss;
mod mapping;
mod signals;

pub use debugger::FileRequest;
pub use file_calls::FileAbi;
pub use file_system::{CREATION_LIMIT, Changes, EntryKind, SharedBytes, Snapshot, WRITING_LIMIT};
pub use files::{OUTPUT_LIMIT, RANDOM_LIMIT, TRANSFER_LIMIT};
pub use mapping::UNMAPPING_LIMIT;
pub use signals::{Delivery, SIGABRT, SignalAbi};

use std::sync::Arc;

use super::memory::{Memory, PAGE, narrowed};
use super::{Fault, Stop};
use files::Files;
use mapping::Mappings;
use signals::Signals;

const PROCESS_ID: u32 = 2;
const USER_ID: u32 = 1000;
const MAX_REFUSALS: usize = 20;

/// What differs between the instruction sets' Linux.
pub struct Abi {
    /// Of a `long`, and of a pointer.
    pub word_bytes: u32,
    pub call_name: fn(u32) -> Option<&'static str>,
    pub enosys: u32,
    pub map_anonymous: u32,
    pub files: FileAbi,
    pub signals: SignalAbi,
}

/// Those with a number here have it everywhere.
#[derive(Clone, Copy)]
pub enum Errno {
    NoFile = 2,
    NoProcess = 3,
    BadDescriptor = 9,
    NoMemory = 12,
    Denied = 13,
    BadAddress = 14,
    Busy = 16,
    Exists = 17,
    NotFolder = 20,
    IsFolder = 21,
    Invalid = 22,
    TooManyFiles = 24,
    NotTerminal = 25,
    CannotSeek = 29,
    Range = 34,
    NameTooLong,
    NotEmpty,
    Loop,
}

pub enum Failure {
    /// As on Linux.
    Error(Errno),
    /// Linux might have done it.
    Unsupported,
    /// The path of a file, which the host may have, and any cause but that it was not given.
    NoSuchFile(Vec<u8>, String),
    Stop(Stop),
}

impl From<Errno> for Failure {
    fn from(errno: Errno) -> Self {
        Failure::Error(errno)
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Failure::Stop(fault.into())
    }
}

type Reply = Result<u32, Failure>;

/// What the system did for one call, so that another simulator can do the same.
#[derive(Default)]
#[cfg_attr(feature = "python", derive(pyo3::IntoPyObjectRef))]
pub struct Answer {
    pub number: u32,
    pub result: u32,
    /// Addresses, and the bytes stored there.
    pub stores: Vec<(u32, Vec<u8>)>,
    /// Addresses, and the bytes that went from there to a file.
    pub written: Vec<(u32, Vec<u8>)>,
    /// 1 or 2, if it wrote to standard output or standard error.
    pub stream: u32,
}

/// The program's memory, as one call sees it.
pub struct Caller<'a> {
    memory: &'a mut Memory,
    answer: Option<&'a mut Answer>,
    word_bytes: u32,
}

impl Caller<'_> {
    fn read(&self, address: u32, length: u32) -> Result<Vec<u8>, Errno> {
        self.memory.read(address, length).map_err(|_| Errno::BadAddress)
    }

    fn words(&self, address: u32, count: u32) -> Result<Vec<u32>, Errno> {
        let bytes = self.read(address, 4 * count)?;
        Ok(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
    }

    /// Pointers or `long`s, each as an argument would be.
    fn longs(&self, address: u32, count: u32) -> Result<Vec<u32>, Errno> {
        let bytes = self.read(address, self.word_bytes * count)?;
        let value =
            |long: &[u8]| long.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte));
        Ok(bytes.chunks(self.word_bytes as usize).map(value).map(as_argument).collect())
    }

    fn write_longs(&mut self, address: u32, longs: &[u32]) -> Result<(), Errno> {
        self.write(address, &bytes_of_longs(longs, self.word_bytes))
    }

    fn write(&mut self, address: u32, bytes: &[u8]) -> Result<(), Errno> {
        self.memory.write(address, bytes).map_err(|_| Errno::BadAddress)?;
        self.note_store(address, bytes);
        Ok(())
    }

    /// Whatever the pages' protection.
    fn initialise(&mut self, address: u32, bytes: &[u8]) {
        self.memory.initialise(address, bytes);
        self.note_store(address, bytes);
    }

    fn note_store(&mut self, address: u32, bytes: &[u8]) {
        if let Some(answer) = &mut self.answer {
            answer.stores.push((address, bytes.to_vec()));
        }
    }

    fn bytes_for_a_file(&mut self, address: u32, length: u32) -> Result<Vec<u8>, Errno> {
        let bytes = self.read(address, length)?;
        if let Some(answer) = &mut self.answer {
            answer.written.push((address, bytes.clone()));
        }
        Ok(bytes)
    }

    fn write_words(&mut self, address: u32, words: &[u32]) -> Result<(), Errno> {
        self.write(address, &bytes_of(words))
    }
}

pub fn bytes_of(words: &[u32]) -> Vec<u8> {
    bytes_of_longs(words, 4)
}

pub fn bytes_of_longs(longs: &[u32], size: u32) -> Vec<u8> {
    let bytes = |&long: &u32| u64::from(long).to_le_bytes().into_iter().take(size as usize);
    longs.iter().flat_map(bytes).collect()
}

/// An `int` comes sign-extended to a 64-bit register. Anything else is an address or a size.
pub fn as_argument(value: u64) -> u32 {
    i32::try_from(value as i64).map_or(narrowed(value), |int| int as u32)
}

/// The kernel's state for one program.
pub struct Process {
    pub journal: Option<Vec<Answer>>,
    /// What was asked for and not served, each once.
    pub refusals: Vec<String>,
    pub files: Files,
    pub signals: Signals,
    pub mappings: Mappings,
    /// Whether it also serves the calls of newlib's libgloss that Linux lacks.
    pub serves_libgloss: bool,
    abi: &'static Abi,
    nanoseconds: u128,
    umask: u32,
}

pub fn program_header_bytes(word_bytes: u32) -> u32 {
    8 + 6 * word_bytes
}

pub const SECOND: u128 = 1_000_000_000;

impl Process {
    pub fn new(
        abi: &'static Abi,
        stdin: Vec<u8>,
        files: Arc<Snapshot>,
        keeps_journal: bool,
    ) -> Self {
        Process {
            journal: keeps_journal.then(Vec::new),
            refusals: Vec::new(),
            files: Files::new(stdin, files),
            signals: Signals::new(&abi.signals),
            mappings: Mappings::default(),
            serves_libgloss: false,
            abi,
            nanoseconds: 0,
            umask: 0o022,
        }
    }

    /// Lays out `argc`, `argv`, an empty environment and the auxiliary vector on the stack.
    /// Returns the stack pointer.
    pub fn start(
        &mut self,
        memory: &mut Memory,
        stack: u32,
        (headers, count): (u32, u32),
        arguments: &[Vec<u8>],
    ) -> u32 {
        const AT_PHDR: u32 = 3;
        const AT_PHENT: u32 = 4;
        const AT_PHNUM: u32 = 5;
        const AT_PAGESZ: u32 = 6;
        let mut top = stack;
        let mut words = vec![arguments.len() as u32];
        for argument in arguments {
            top -= argument.len() as u32 + 1;
            memory.initialise(top, argument);
            words.push(top);
        }
        let size = self.abi.word_bytes;
        let header_bytes = program_header_bytes(size);
        words.extend([0, 0, AT_PHDR, headers, AT_PHENT, header_bytes, AT_PHNUM, count]);
        words.extend([AT_PAGESZ, PAGE, 0, 0]);
        let stack_pointer = (top - size * words.len() as u32) & !15;
        memory.initialise(stack_pointer, &bytes_of_longs(&words, size));
        if let Some(journal) = &mut self.journal {
            let laid_out = memory.read(stack_pointer, stack - stack_pointer);
            let stores = vec![(stack_pointer, laid_out.unwrap_or_default())];
            journal.push(Answer { result: stack_pointer, stores, ..Answer::default() });
        }
        stack_pointer
    }

    /// The call's result, or its negated error number.
    pub fn call(&mut self, memory: &mut Memory, number: u32, args: [u64; 6]) -> Result<i64, Stop> {
        crate::stopping::check();
        let of_libgloss = libgloss::call_name(number).filter(|_| self.serves_libgloss);
        let name = of_libgloss.or((self.abi.call_name)(number));
        let mut answer = self.journal.is_some().then(|| Answer { number, ..Answer::default() });
        let mut caller =
            Caller { memory, answer: answer.as_mut(), word_bytes: self.abi.word_bytes };
        let reply = match of_libgloss {
            Some(name) => libgloss::serve(self, &mut caller, name, args),
            None => self.serve(&mut caller, name.unwrap_or_default(), args),
        };
        let result = self.result_of(reply, || name.map_or(number.to_string(), String::from))?;
        if let (Some(journal), Some(answer)) = (&mut self.journal, answer) {
            journal.push(Answer { result: result as u32, ..answer });
        }
        Ok(result)
    }

    /// Notes a refusal, which may need the call's name.
    fn result_of(&mut self, reply: Reply, name: impl Fn() -> String) -> Result<i64, Stop> {
        Ok(match reply {
            Ok(result) => result.into(),
            Err(Failure::Stop(stop)) => return Err(stop),
            Err(Failure::Error(errno)) => -i64::from(self.abi.files.number_of(errno)),
            Err(Failure::Unsupported) => {
                self.refuse(format!("the system call {}", name()));
                -i64::from(self.abi.enosys)
            }
            Err(Failure::NoSuchFile(path, cause)) => {
                let cause = if cause.is_empty() { cause } else { format!(" ({cause})") };
                self.refuse(format!("the file '{}'{cause}", String::from_utf8_lossy(&path)));
                -(Errno::NoFile as i64)
            }
        })
    }

    pub fn refuse(&mut self, what: String) {
        if !self.refusals.contains(&what) && self.refusals.len() <= MAX_REFUSALS {
            let is_full = self.refusals.len() == MAX_REFUSALS;
            self.refusals.push(if is_full { "more".into() } else { what });
        }
    }

    fn serve(&mut self, caller: &mut Caller, name: &str, whole: [u64; 6]) -> Reply {
        let (args, is_wide) = (whole.map(as_argument), self.abi.word_bytes == 8);
        let [first, second, third, fourth, ..] = args;
        let (files, signals) = (&mut self.files, &mut self.signals);
        // Of each part of a `timespec`.
        let time_bytes = if name.ends_with("time64") { 8 } else { self.abi.word_bytes };
        match name {
            "exit" | "exit_group" => {
                files.flush(caller, 0..u32::MAX)?;
                Err(Failure::Stop(Stop::Exit(first as u8)))
            }
            "umask" => Ok(std::mem::replace(&mut self.umask, first & 0o777)),

            "brk" => self.mappings.move_break(caller, first),
            "mmap2" => self.mappings.map(caller, args, PAGE, files, self.abi),
            "mmap" if is_wide => self.mappings.map(caller, args, 1, files, self.abi),
            "munmap" => self.mappings.unmap(caller, first, second, files),
            "msync" => files.flush(caller, mapping::whole_pages(first, second)?).map(|()| 0),
            // These only say in what order the pages will be read.
            "madvise" if third <= 3 => Ok(mapping::whole_pages(first, second).map(|_| 0)?),
            "mremap" if files.is_shown_in(&(first..first.saturating_add(second))) => {
                Err(Failure::Unsupported)
            }
            "mremap" => self.mappings.resize(caller, first, second, third, fourth),
            "mprotect" => self.mappings.protect(caller, first, second, third),

            "rt_sigaction" => signals.set_action(caller, first, second, third, fourth),
            "rt_sigprocmask" => signals.set_mask(caller, first, second, third, fourth),
            "rt_sigpending" => signals.list_pending(caller, first, second),
            "kill" if first == 0 || first == PROCESS_ID => signals.raise(second, signals::BY_KILL),
            "tkill" if first == PROCESS_ID => signals.raise(second, signals::BY_TKILL),
            "tgkill" if [first, second] == [PROCESS_ID; 2] => {
                signals.raise(third, signals::BY_TKILL)
            }

            "clock_gettime" if is_wide => self.read_clock(caller, first, second),
            "clock_gettime64" => self.read_clock(caller, first, second),
            "clock_getres" | "clock_getres_time64" => {
                check_clock(first)?;
                if second != 0 {
                    caller.write(second, &bytes_of_longs(&[0, 1], time_bytes))?;
                }
                Ok(0)
            }
            "nanosleep" => self.sleep(read_time(caller, first, time_bytes)?, false),
            "clock_nanosleep" | "clock_nanosleep_time64" if first <= 1 => {
                self.sleep(read_time(caller, third, time_bytes)?, second & 1 != 0)
            }
            "times" => {
                let ticks = (self.tick() / (SECOND / 100)) as u32 & i32::MAX as u32;
                if first != 0 {
                    caller.write_longs(first, &[ticks, 0, 0, 0])?;
                }
                Ok(ticks)
            }

            "sched_getaffinity" if second == 0 || second % self.abi.word_bytes != 0 => {
                Err(Errno::Invalid.into())
            }
            "sched_getaffinity" if first != 0 && first != PROCESS_ID => {
                Err(Errno::NoProcess.into())
            }
            "sched_getaffinity" => {
                caller.write_longs(third, &[1])?;
                Ok(self.abi.word_bytes)
            }
            // Linux's C libraries start with it, and mean another `lseek` than libgloss does.
            "set_tid_address" => {
                self.serves_libgloss = false;
                Ok(PROCESS_ID)
            }
            // The C library takes it that these cannot fail.
            "getpid" | "gettid" | "getpgrp" => Ok(PROCESS_ID),
            "getpgid" | "getsid" if first == 0 || first == PROCESS_ID => Ok(PROCESS_ID),
            "getppid" => Ok(1),
            "getuid" | "geteuid" | "getgid" | "getegid" => Ok(USER_ID),
            "sched_yield" | "sync" => Ok(0),
            "gettimeofday" if is_wide => libgloss::time_of_day(self.tick(), caller, first),
            _ => file_calls::serve(files, caller, name, whole, &self.abi.files),
        }
    }

    /// Time passes only when it is read, so that it does not depend on the build.
    pub fn tick(&mut self) -> u128 {
        self.nanoseconds += SECOND / 1000;
        self.nanoseconds
    }

    fn read_clock(&mut self, caller: &mut Caller, clock: u32, at: u32) -> Reply {
        check_clock(clock)?;
        let now = self.tick();
        let parts = [now / SECOND, now % SECOND].map(|part| (part as u64).to_le_bytes());
        caller.write(at, parts.as_flattened())?;
        Ok(0)
    }

    fn sleep(&mut self, (seconds, nanoseconds): (i64, u32), is_absolute: bool) -> Reply {
        if seconds < 0 || u128::from(nanoseconds) >= SECOND {
            return Err(Errno::Invalid.into());
        }
        let time = seconds as u128 * SECOND + u128::from(nanoseconds);
        let end = if is_absolute { time } else { self.nanoseconds.saturating_add(time) };
        self.nanoseconds = end.clamp(self.nanoseconds, self.nanoseconds.max(SECOND << 62));
        Ok(0)
    }
}

/// The seconds and the nanoseconds of a `timespec` whose parts have so many bytes.
fn read_time(caller: &Caller, at: u32, bytes: u32) -> Result<(i64, u32), Errno> {
    Ok(match caller.words(at, 1 + bytes / 4)?[..] {
        [low, high, nanoseconds] => ((high as i64) << 32 | low as i64, nanoseconds),
        ref time => ((time[0] as i32).into(), time[1]),
    })
}

fn check_clock(clock: u32) -> Result<(), Failure> {
    match clock as i32 {
        0..=7 | 11 => Ok(()),
        // Other processes' clocks, and the alarm clocks.
        ..0 | 8 | 9 => Err(Failure::Unsupported),
        _ => Err(Errno::Invalid.into()),
    }
}
