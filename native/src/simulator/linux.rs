//! The little of Linux that a C library needs. Nothing here touches the host: there are no files,
//! and time and randomness are the same in every run and every build.

use super::memory::{Memory, PAGE, STACK};
use super::{Fault, Program, Stop};

pub const OUTPUT_LIMIT: usize = 64 << 20;
// One call can take millions of steps, so the instruction limit would not end a loop of them.
pub const UNMAPPING_LIMIT: u64 = 256 << 30;
pub const RANDOM_LIMIT: u64 = 1 << 30;
pub const SIGABRT: u32 = 6;

const ENOENT: i32 = 2;
const EBADF: i32 = 9;
const ENOMEM: i32 = 12;
const ENOTTY: i32 = 25;
const ESPIPE: i32 = 29;
pub const ENOSYS: i32 = 38;
pub const MAP_ANONYMOUS: u32 = 0x20;

/// The generic numbers, which RISC-V uses.
pub mod call {
    pub const IOCTL: u32 = 29;
    pub const OPENAT: u32 = 56;
    pub const CLOSE: u32 = 57;
    pub const LLSEEK: u32 = 62;
    pub const READ: u32 = 63;
    pub const WRITE: u32 = 64;
    pub const READV: u32 = 65;
    pub const WRITEV: u32 = 66;
    pub const EXIT: u32 = 93;
    pub const EXIT_GROUP: u32 = 94;
    pub const SET_TID_ADDRESS: u32 = 96;
    pub const SCHED_GETAFFINITY: u32 = 123;
    pub const KILL: u32 = 129;
    pub const TKILL: u32 = 130;
    pub const SIGACTION: u32 = 134;
    pub const SIGPROCMASK: u32 = 135;
    pub const GETPID: u32 = 172;
    pub const GETTID: u32 = 178;
    pub const MUNMAP: u32 = 215;
    pub const MMAP: u32 = 222;
    pub const GETRANDOM: u32 = 278;
    pub const CLOCK_GETTIME: u32 = 403;
}

/// What the system did for one call, so that another simulator can do the same.
#[cfg_attr(feature = "python", derive(pyo3::IntoPyObjectRef))]
pub struct Answer {
    pub number: u32,
    pub result: u32,
    /// Addresses, and the bytes stored there.
    pub stores: Vec<(u32, Vec<u8>)>,
}

pub struct Process {
    pub journal: Option<Vec<Answer>>,
    /// The address and length of what the current call has stored.
    stored: Vec<(u32, u32)>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    stdin: std::vec::IntoIter<u8>,
    milliseconds: u64,
    random: u32,
    random_bytes: u64,
    unmapped_bytes: u64,
}

impl Process {
    pub fn new(stdin: Vec<u8>, keeps_journal: bool) -> Self {
        Process {
            journal: keeps_journal.then(Vec::new),
            stored: Vec::new(),
            stdout: Vec::new(),
            stderr: Vec::new(),
            stdin: stdin.into_iter(),
            milliseconds: 0,
            random: 1,
            random_bytes: 0,
            unmapped_bytes: 0,
        }
    }

    /// Lays out `argc`, `argv`, an empty environment and the auxiliary vector on the stack.
    /// Returns the stack pointer.
    pub fn start(&mut self, memory: &mut Memory, program: &Program, arguments: &[Vec<u8>]) -> u32 {
        const AT_PHDR: u32 = 3;
        const AT_PHENT: u32 = 4;
        const AT_PHNUM: u32 = 5;
        const AT_PAGESZ: u32 = 6;
        let mut top = STACK.end;
        let mut words = vec![arguments.len() as u32];
        for argument in arguments {
            top -= argument.len() as u32 + 1;
            memory.initialise(top, argument);
            words.push(top);
        }
        let (headers, count) = program.headers;
        words
            .extend([0, 0, AT_PHDR, headers, AT_PHENT, 32, AT_PHNUM, count, AT_PAGESZ, PAGE, 0, 0]);
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let stack_pointer = (top - bytes.len() as u32) & !15;
        memory.initialise(stack_pointer, &bytes);
        self.stored.push((stack_pointer, STACK.end - stack_pointer));
        self.record(memory, 0, stack_pointer);
        stack_pointer
    }

    /// The call's result, or its negated error number.
    pub fn call(&mut self, memory: &mut Memory, number: u32, args: [u32; 4]) -> Result<i32, Stop> {
        crate::stopping::check();
        let result = self.answer(memory, number, args)?;
        self.record(memory, number, result as u32);
        Ok(result)
    }

    fn record(&mut self, memory: &Memory, number: u32, result: u32) {
        let stored = self.stored.drain(..);
        if let Some(journal) = &mut self.journal {
            let bytes = |(at, length)| (at, memory.read(at, length).unwrap_or_default());
            journal.push(Answer { number, result, stores: stored.map(bytes).collect() });
        }
    }

    fn answer(&mut self, memory: &mut Memory, number: u32, args: [u32; 4]) -> Result<i32, Stop> {
        const MAP_FIXED: u32 = 0x10;
        let [first, second, third, fourth] = args;
        Ok(match number {
            call::EXIT | call::EXIT_GROUP => return Err(Stop::Exit(first as u8)),
            call::KILL | call::TKILL => return Err(Fault::Signal(second).into()),
            call::READ => self.read(memory, first, second, third)?,
            call::WRITE => self.write(memory, first, second, third)?,
            call::READV => self.vectored(memory, args, Self::read)?,
            call::WRITEV => self.vectored(memory, args, Self::write)?,
            call::MMAP if fourth & (MAP_FIXED | MAP_ANONYMOUS) == MAP_ANONYMOUS => {
                memory.map(second).map_or(-ENOMEM, |address| address as i32)
            }
            call::MUNMAP => {
                self.unmapped_bytes += memory.unmap(first, second);
                if self.unmapped_bytes > UNMAPPING_LIMIT {
                    return Err(Fault::UnmappingLimit.into());
                }
                0
            }
            call::CLOCK_GETTIME => {
                self.milliseconds += 1;
                let (seconds, rest) = (self.milliseconds / 1000, self.milliseconds % 1000);
                memory.store(second, seconds.to_le_bytes())?;
                memory.store(second.wrapping_add(8), (rest * 1_000_000).to_le_bytes())?;
                self.stored.push((second, 16));
                0
            }
            call::GETRANDOM => {
                self.random_bytes += u64::from(second);
                if self.random_bytes > RANDOM_LIMIT {
                    return Err(Fault::RandomLimit.into());
                }
                let bytes: Vec<u8> = (0..second).map(|_| self.random_byte()).collect();
                memory.write(first, &bytes)?;
                self.stored.push((first, second));
                second as i32
            }
            call::SCHED_GETAFFINITY => {
                memory.store(third, 1u32.to_le_bytes())?;
                self.stored.push((third, 4));
                4
            }
            call::SET_TID_ADDRESS | call::GETPID | call::GETTID => 1,
            call::CLOSE | call::SIGACTION | call::SIGPROCMASK => 0,
            call::IOCTL => -ENOTTY,
            call::LLSEEK => -ESPIPE,
            call::OPENAT => -ENOENT,
            _ => -ENOSYS,
        })
    }

    fn read(&mut self, memory: &mut Memory, file: u32, at: u32, length: u32) -> Result<i32, Fault> {
        if file != 0 {
            return Ok(-EBADF);
        }
        let length = self.stdin.len().min(length as usize) as u32;
        memory.write(at, &self.stdin.by_ref().take(length as usize).collect::<Vec<u8>>())?;
        self.stored.push((at, length));
        Ok(length as i32)
    }

    fn write(
        &mut self,
        memory: &mut Memory,
        file: u32,
        at: u32,
        length: u32,
    ) -> Result<i32, Fault> {
        let stream = match file {
            1 => &mut self.stdout,
            2 => &mut self.stderr,
            _ => return Ok(-EBADF),
        };
        if stream.len() + length as usize > OUTPUT_LIMIT {
            return Err(Fault::OutputLimit);
        }
        stream.extend(memory.read(at, length)?);
        Ok(length as i32)
    }

    fn vectored(
        &mut self,
        memory: &mut Memory,
        [file, vectors, count, _]: [u32; 4],
        transfer: fn(&mut Self, &mut Memory, u32, u32, u32) -> Result<i32, Fault>,
    ) -> Result<i32, Fault> {
        const IOV_MAX: u32 = 1024;
        let mut total = 0i32;
        for vector in (0..count.min(IOV_MAX)).map(|index| vectors.wrapping_add(8 * index)) {
            let (at, length) = (memory.load_word(vector)?, memory.load_word(vector + 4)?);
            match transfer(self, memory, file, at, length)? {
                error @ ..0 => return Ok(error),
                done => total = total.saturating_add(done),
            }
        }
        Ok(total)
    }

    fn random_byte(&mut self) -> u8 {
        self.random = self.random.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (self.random >> 24) as u8
    }
}
