//! RISC-V semihosting, which has Arm's operations. Its files are the console, the list of features
//! and the run's own, so nothing reaches the host.

use super::machine::EBREAK;
use crate::simulator::code::Code;
use crate::simulator::hart::Hart;
use crate::simulator::linux::{FileRequest, SECOND, as_argument, bytes_of_longs};
use crate::simulator::memory::Memory;
use crate::simulator::{Fault, Stop};

const OPEN: u32 = 0x01;
const CLOSE: u32 = 0x02;
const WRITEC: u32 = 0x03;
const WRITE0: u32 = 0x04;
const WRITE: u32 = 0x05;
const READ: u32 = 0x06;
const READC: u32 = 0x07;
const ISERROR: u32 = 0x08;
const ISTTY: u32 = 0x09;
const SEEK: u32 = 0x0a;
const FLEN: u32 = 0x0c;
const REMOVE: u32 = 0x0e;
const RENAME: u32 = 0x0f;
const CLOCK: u32 = 0x10;
const TIME: u32 = 0x11;
const SYSTEM: u32 = 0x12;
const ERRNO: u32 = 0x13;
const GET_CMDLINE: u32 = 0x15;
const HEAPINFO: u32 = 0x16;
const EXIT: u32 = 0x18;
const EXIT_EXTENDED: u32 = 0x20;
const ELAPSED: u32 = 0x30;
const TICKFREQ: u32 = 0x31;

const E2BIG: u32 = 7;
const EBADF: u32 = 9;
const EMFILE: u32 = 24;
const ESPIPE: u32 = 29;
const ENOSYS: u32 = 38;

const APPLICATION_EXIT: u32 = 0x2_0026;
/// `EXIT_EXTENDED` is there, and so is standard error.
const FEATURES: &[u8] = b"SHFB\x03";
const TICKS_PER_SECOND: u128 = 1_000_000;
const MAX_HANDLES: usize = 1024;
const MAX_PATH: u32 = 4096;
const MAX_READS_PAST_INPUT: u32 = 1000;

/// An `ebreak` is a call if it lies between two particular shifts of register zero.
pub fn is_call(code: &Code, index: usize) -> bool {
    let step = code.parcels_per_word();
    let words = code.words[index.saturating_sub(step)..].iter().step_by(step);
    words.take(3).eq(&[0x01f0_1013, EBREAK, 0x4070_5013])
}

#[derive(Clone, Copy)]
enum Handle {
    /// With its descriptor.
    Console(u32),
    File(u32),
    /// With the position.
    Features(usize),
}

/// The debugger's side.
pub struct Semihosting {
    command_line: Vec<u8>,
    /// Of each field of a call's parameters, as of a register.
    word_bytes: u32,
    /// The first three are open from the start, since some libraries take them to be.
    handles: Vec<Option<Handle>>,
    errno: u32,
    reads_past_input: u32,
}

fn path(memory: &Memory, at: u32, length: u32) -> Result<Vec<u8>, Fault> {
    memory.read(at, length.min(MAX_PATH))
}

impl Semihosting {
    pub fn new(command_line: Vec<u8>, word_bytes: u32) -> Self {
        let handles = (0..3).map(|stream| Some(Handle::Console(stream))).collect();
        Semihosting { command_line, word_bytes, handles, errno: 0, reads_past_input: 0 }
    }

    pub fn serve(&mut self, hart: &mut Hart) -> Result<(), Stop> {
        const A0: usize = 10;
        crate::stopping::check();
        let (operation, parameter) =
            (hart.registers[A0] as u32, as_argument(hart.registers[A0 + 1]));
        let answer = self.answer(hart, operation, parameter)?;
        hart.registers[A0] = answer as i32 as u64 & self.word_mask();
        Ok(())
    }

    fn word_mask(&self) -> u64 {
        u64::MAX >> (64 - 8 * self.word_bytes)
    }

    fn words<const N: usize>(&self, memory: &Memory, at: u32) -> Result<[u32; N], Fault> {
        memory.read(at, self.word_bytes * N as u32)?;
        let word = |index| u64::from_le_bytes(memory.bytes(at + self.word_bytes * index as u32));
        Ok(std::array::from_fn(|index| as_argument(word(index) & self.word_mask())))
    }

    fn fail(&mut self, errno: u32) -> u32 {
        self.errno = errno;
        u32::MAX
    }

    /// From a result, or a negated error number.
    fn status(&mut self, result: i64) -> u32 {
        u32::try_from(result).unwrap_or_else(|_| self.fail(result.unsigned_abs() as u32))
    }

    fn answer(&mut self, hart: &mut Hart, operation: u32, at: u32) -> Result<u32, Stop> {
        let Hart { memory, process, .. } = hart;
        Ok(match operation {
            OPEN => {
                let [name, mode, length] = self.words(memory, at)?;
                match &path(memory, name, length)?[..] {
                    // The modes come in fours: to read, to write and to append.
                    b":tt" => self.open(Handle::Console((mode / 4).min(2))),
                    b":semihosting-features" => self.open(Handle::Features(0)),
                    // Each is there as text and as binary.
                    other => match process.request(memory, FileRequest::Open(other, mode / 2))? {
                        number @ 0.. => self.open(Handle::File(number as u32)),
                        error => self.status(error),
                    },
                }
            }
            REMOVE => {
                let [name, length] = self.words(memory, at)?;
                let name = path(memory, name, length)?;
                self.status(process.request(memory, FileRequest::Remove(&name))?)
            }
            RENAME => {
                let [from, from_length, to, to_length] = self.words(memory, at)?;
                let (from, to) = (path(memory, from, from_length)?, path(memory, to, to_length)?);
                self.status(process.request(memory, FileRequest::Rename(&from, &to))?)
            }
            CLOSE | READ | WRITE | ISTTY | SEEK | FLEN => self.use_handle(hart, operation, at)?,
            WRITEC => process.files.print(&memory.read(at, 1)?).map(|()| 0)?,
            WRITE0 => {
                let length = (at..u32::MAX).take_while(|&at| memory.byte(at) != 0).count() as u32;
                process.files.print(&memory.read(at, length + 1)?[..length as usize]).map(|()| 0)?
            }
            READC => match process.files.next_input() {
                Some(byte) => byte.into(),
                None if self.reads_past_input == MAX_READS_PAST_INPUT => Err(Fault::ReadPastInput)?,
                None => {
                    self.reads_past_input += 1;
                    u32::MAX
                }
            },
            ISERROR => self.words::<1>(memory, at)?[0] >> 31,
            ERRNO => self.errno,

            CLOCK => (process.tick() * 100 / SECOND) as u32,
            TIME => (process.tick() / SECOND) as u32,
            TICKFREQ => TICKS_PER_SECOND as u32,
            ELAPSED => {
                let ticks = (process.tick() / (SECOND / TICKS_PER_SECOND)) as u64;
                memory.write(at, &ticks.to_le_bytes()).map(|()| 0)?
            }

            GET_CMDLINE => match self.words(memory, at)? {
                [buffer, size] if self.command_line.len() < size as usize => {
                    memory.write(buffer, &[&self.command_line[..], &[0]].concat())?;
                    let length = bytes_of_longs(&[self.command_line.len() as u32], self.word_bytes);
                    memory.write(at + self.word_bytes, &length).map(|()| 0)?
                }
                _ => {
                    process.refuse("its arguments, which do not fit its buffer".into());
                    self.fail(E2BIG)
                }
            },
            // Zeros leave the stack and the heap where the linker put them.
            HEAPINFO => {
                let [block] = self.words(memory, at)?;
                memory.write(block, &bytes_of_longs(&[0; 4], self.word_bytes)).map(|()| 0)?
            }
            EXIT if self.word_bytes == 4 => Err(Stop::Exit((at != APPLICATION_EXIT).into()))?,
            EXIT | EXIT_EXTENDED => match self.words(memory, at)? {
                [APPLICATION_EXIT, status] => Err(Stop::Exit(status as u8))?,
                _ => Err(Stop::Exit(1))?,
            },
            _ => {
                process.refuse(match operation {
                    SYSTEM => "a command of the host's".into(),
                    _ => format!("the semihosting call {operation:#x}"),
                });
                self.fail(ENOSYS)
            }
        })
    }

    fn open(&mut self, handle: Handle) -> u32 {
        // No handle that `OPEN` gives is zero.
        let free = (1..MAX_HANDLES).find(|&at| self.handles.get(at).is_none_or(Option::is_none));
        let Some(free) = free else { return self.fail(EMFILE) };
        self.handles.resize(self.handles.len().max(free + 1), None);
        self.handles[free] = Some(handle);
        free as u32
    }

    /// `READ` and `WRITE` return how many bytes they did not move.
    fn use_handle(&mut self, hart: &mut Hart, operation: u32, at: u32) -> Result<u32, Stop> {
        let Hart { memory, process, .. } = hart;
        let [number] = self.words(memory, at)?;
        let Some(&Some(handle)) = self.handles.get(number as usize) else {
            return Ok(self.fail(EBADF));
        };
        let slot = number as usize;
        Ok(match (operation, handle) {
            (CLOSE, _) => {
                self.handles[slot] = None;
                match handle {
                    Handle::File(file) => {
                        self.status(process.request(memory, FileRequest::Close(file))?)
                    }
                    _ => 0,
                }
            }
            (ISTTY, _) => matches!(handle, Handle::Console(_)).into(),
            (READ | WRITE, Handle::Console(file) | Handle::File(file)) => {
                let [_, buffer, length] = self.words(memory, at)?;
                let request =
                    if operation == READ { FileRequest::Read } else { FileRequest::Write };
                let moved = process.request(memory, request(file, [buffer, length]))?;
                if moved < 0 {
                    self.errno = moved.unsigned_abs() as u32;
                }
                length - moved.max(0) as u32
            }
            (SEEK, Handle::File(file)) => {
                let [_, position] = self.words(memory, at)?;
                self.status(process.request(memory, FileRequest::Seek(file, position))?)
            }
            (_, Handle::File(file)) => {
                self.status(process.request(memory, FileRequest::Length(file))?)
            }
            (FLEN, Handle::Console(_)) => 0,
            (_, Handle::Console(_)) => self.fail(ESPIPE),
            (READ, Handle::Features(position)) => {
                let [_, buffer, length] = self.words(memory, at)?;
                let left = FEATURES.get(position..).unwrap_or_default();
                let bytes = &left[..left.len().min(length as usize)];
                memory.write(buffer, bytes)?;
                self.handles[slot] = Some(Handle::Features(position + bytes.len()));
                length - bytes.len() as u32
            }
            (SEEK, Handle::Features(_)) => {
                self.handles[slot] =
                    Some(Handle::Features(self.words::<2>(memory, at)?[1] as usize));
                0
            }
            (FLEN, Handle::Features(_)) => FEATURES.len() as u32,
            (_, Handle::Features(_)) => self.fail(EBADF),
        })
    }
}
