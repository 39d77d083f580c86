//! Runs a statically linked program, with any new instructions, and counts its cycles.
//!
//! Its module in `isa` decodes it into `code`. The executor (`hart`) knows what happens.
//! The `meter`, which it feeds one straight run of instructions at a time, knows how long that takes.

mod accelerator;
pub mod board;
mod bundles;
mod cache;
mod code;
mod dependences;
pub mod effects;
mod footprint;
mod hart;
mod ieee;
mod interruption;
mod isa;
mod kind;
mod linux;
mod memory;
mod meter;
mod multiplier;
mod pipeline;
mod program;
mod sequencer;
mod timing;
mod trace;

pub use accelerator::Accelerator;
pub use code::Extension;
pub use isa::Variant;
pub use linux::{Answer, Changes, EntryKind, SharedBytes, Snapshot};
pub use meter::Tally;
pub use program::{Program, Symbol};
pub use sequencer::{Access, Repetition, Sequencer, Work};
pub use timing::Timing;

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex, Weak};

use code::Code;
use hart::Hart;
use memory::{HEAP, Image, STACK};
use meter::Meter;

/// Why a program stopped without exiting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Read(u64),
    Write(u64),
    Misaligned {
        address: u32,
        bytes: u8,
    },
    /// Two accesses of a loop instruction met, which it was promised would not.
    Overlap(u32),
    StackOverflow,
    /// A null pointer was used after a request for memory had been refused.
    HeapOverflow,
    Jump(u64),
    IllegalInstruction(u32),
    ControlRegister(u32),
    /// Firmware used floating point while `mstatus` had it switched off.
    FloatsOff,
    RoundingMode,
    Trap,
    Signal(u32),
    InstructionLimit,
    OutputLimit,
    UnmappingLimit,
    RandomLimit,
    TransferLimit,
    WritingLimit,
    CreationLimit,
    /// A jump to itself, which no interrupt can end.
    EndlessLoop,
    /// An instruction ran that memory does not hold.
    ChangedCode,
    ReadPastInput,
    /// On a board, whose stacks have no known size.
    OutOfStack(u32),
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Fault::Read(address) => write!(out, "invalid read at address {address:#x}"),
            Fault::Write(address) => write!(out, "invalid write at address {address:#x}"),
            Fault::Misaligned { address, bytes } => {
                write!(out, "the core traps on a misaligned {bytes}-byte access, at {address:#x}")
            }
            Fault::Overlap(address) => {
                write!(out, "accesses that a loop instruction reorders overlap, at {address:#x}")
            }
            Fault::StackOverflow => {
                write!(out, "stack overflow; the stack holds {} MiB", STACK.len() >> 20)
            }
            Fault::HeapOverflow => write!(
                out,
                "it used a null pointer after an allocation failed; the heap holds {} MiB",
                HEAP.len() >> 20
            ),
            Fault::Jump(address) => write!(out, "jump to invalid address {address:#x}"),
            Fault::ControlRegister(word) => {
                write!(out, "the core has no counters or other control registers ({word:#010x})")
            }
            Fault::IllegalInstruction(word) => {
                write!(out, "illegal instruction {word:#010x}, which the core does not have")
            }
            Fault::FloatsOff => write!(
                out,
                "it uses floating point while that is switched off; start-up code must set the FS \
                 field of mstatus"
            ),
            Fault::RoundingMode => write!(out, "it uses a rounding mode that does not exist"),
            Fault::Trap => write!(out, "a trap, or code that undefined behaviour made unreachable"),
            Fault::Signal(linux::SIGABRT) => write!(out, "abort was called"),
            Fault::Signal(number) => write!(out, "it raised signal {number}"),
            Fault::OutOfStack(address) => write!(out, "stack overflow, at address {address:#x}"),
            Fault::EndlessLoop => write!(out, "it is in an endless loop"),
            Fault::ChangedCode => write!(
                out,
                "memory does not hold this instruction, which ran; code was overwritten, or not \
                 copied to its place, and only the executable's own code can run"
            ),
            Fault::ReadPastInput => write!(
                out,
                "it goes on reading after the end of its input, which semihosting's SYS_READC \
                 cannot report; use `read`"
            ),
            Fault::InstructionLimit => write!(out, "it reached the instruction limit"),
            Fault::OutputLimit => {
                write!(out, "it printed more than {} MiB", linux::OUTPUT_LIMIT >> 20)
            }
            Fault::UnmappingLimit => {
                write!(out, "it allocated and freed more than {} GiB", linux::UNMAPPING_LIMIT >> 30)
            }
            Fault::TransferLimit => {
                write!(out, "it read and wrote more than {} GiB", linux::TRANSFER_LIMIT >> 30)
            }
            Fault::WritingLimit => {
                write!(
                    out,
                    "the files that it wrote to hold more than {} MiB",
                    linux::WRITING_LIMIT >> 20
                )
            }
            Fault::CreationLimit => {
                write!(out, "it created more than {} files", linux::CREATION_LIMIT)
            }
            Fault::RandomLimit => {
                write!(
                    out,
                    "it asked for more than {} GiB of random bytes",
                    linux::RANDOM_LIMIT >> 30
                )
            }
        }
    }
}

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Exit(u8),
    Fault(Fault),
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Stop::Fault(fault)
    }
}

/// The core, the new instructions and the input of one run.
pub struct Setup {
    pub timing: Timing,
    pub variant: Variant,
    pub extensions: Vec<Extension>,
    pub accelerators: Vec<Accelerator>,
    pub arguments: Vec<Vec<u8>>,
    pub stdin: Vec<u8>,
    pub files: Arc<Snapshot>,
    /// The address of the function to measure, with its callees; otherwise everything is measured.
    pub measured: Option<u32>,
    /// Where the user's code lies, as opposed to the C library's.
    pub own_code: Range<u32>,
    /// Each of the user's functions. One in a section of its own may lie beyond the library.
    pub own_functions: Vec<(u32, u32)>,
    pub instruction_limit: u64,
    pub keeps_journal: bool,
}

impl Setup {
    /// Assembly outside any function comes before them all.
    fn is_own(&self, address: u32) -> bool {
        let mut functions = self.own_functions.iter();
        address < self.own_code.start || functions.any(|&(at, end)| (at..end).contains(&address))
    }
}

/// What one run printed, and how long it took.
pub struct Outcome {
    pub stop: Stop,
    /// The latest instruction of the user's code, where a fault is best reported.
    pub last_own_address: Option<u32>,
    pub stdout: Arc<Vec<u8>>,
    pub stderr: Arc<Vec<u8>>,
    pub files: Changes,
    pub total_cycles: u64,
    pub total_retired: u64,
    /// Each instruction that ran while measuring.
    pub tallies: Vec<Tally>,
    /// For each extension, what it did while measuring, if it accesses memory or repeats.
    pub work: Vec<Work>,
    /// What the program asked of the system in vain.
    pub refusals: Vec<String>,
    pub ran_signal_handler: bool,
    /// If asked for: the start, whose result is the stack pointer, then each system call.
    pub journal: Option<Vec<Answer>>,
    image: Option<Image>,
}

impl Outcome {
    /// Constants and globals as the program left them, if a journal was kept.
    pub fn read(&self, address: u32, length: u32) -> Option<Vec<u8>> {
        self.image.as_ref()?.read(address, length)
    }
}

/// Every build of a program writes the same, so its many outcomes hold one copy.
fn shared(output: Vec<u8>) -> Arc<Vec<u8>> {
    static HELD: Mutex<Vec<Weak<Vec<u8>>>> = Mutex::new(Vec::new());
    let mut held = HELD.lock().expect("nothing panics while it holds the lock");
    held.retain(|other| other.strong_count() > 0);
    let same = held.iter().filter_map(Weak::upgrade).find(|other| **other == output);
    same.unwrap_or_else(|| {
        let output = Arc::new(output);
        held.push(Arc::downgrade(&output));
        output
    })
}

pub fn run(program: &Program, mut setup: Setup) -> Outcome {
    let code = Code::decode(program.isa, program.code_address, &program.code, &setup);
    let mut meter = Meter::new(&code, &setup);
    let mut hart = Hart::new(program, &code, &mut setup);
    let stop = match hart.run(program.entry, &mut meter) {
        Stop::Fault(Fault::IllegalInstruction(word)) if (code.isa.is_control)(word) => {
            Fault::ControlRegister(word).into()
        }
        Stop::Fault(fault) => hart.memory.cause_of(fault, hart.stack_pointer()).into(),
        exit => exit,
    };
    outcome(stop, &code, hart, meter)
}

fn outcome(stop: Stop, code: &Code, hart: Hart, meter: Meter) -> Outcome {
    let tallies = |measured| meter.tallies(code, &hart.footprints, measured);
    let (others, tallies) = (tallies(false), tallies(true));
    Outcome {
        stop,
        last_own_address: meter.last_own_address(code),
        files: hart.process.files.tree.changes(),
        stdout: shared(hart.process.files.stdout),
        stderr: shared(hart.process.files.stderr),
        total_cycles: tallies.iter().chain(&others).map(|tally| tally.cycles).sum(),
        total_retired: tallies.iter().chain(&others).map(|tally| tally.executions).sum(),
        tallies,
        work: meter.work,
        refusals: hart.process.refusals,
        ran_signal_handler: hart.process.signals.has_delivered,
        image: hart.process.journal.is_some().then(|| hart.memory.image()),
        journal: hart.process.journal,
    }
}
