//! Compares what two builds of a program produce.
//!
//! They run side by side, so nothing but their memories has to be kept. At each return of the
//! measured function its results are compared, and all that it wrote outside its own frames. At the
//! exit the globals are, and the heap blocks that they lead to.

mod blocks;
mod pairing;
mod replay;

use std::fmt;

use rustc_hash::FxHashSet;

use super::code::Code;
use super::{Program, Setup};
use pairing::Pairing;
use replay::{Event, Replay};

/// A function or a variable. The same one has the same name in every build.
#[derive(Clone)]
#[cfg_attr(feature = "python", derive(pyo3::FromPyObject))]
pub struct Object {
    pub name: String,
    /// If it is thread-local, from the start of the thread's variables.
    pub address: u32,
    pub size: u32,
    pub is_thread_local: bool,
    pub is_compared: bool,
    /// Whether it is a function whose labels' addresses are taken.
    pub has_labels: bool,
}

/// How the measured function is called.
#[derive(Default)]
#[cfg_attr(feature = "python", derive(pyo3::FromPyObject))]
pub struct Signature {
    /// How many bytes of each result register count.
    pub result_bytes: Vec<u32>,
    /// Likewise, of the floating-point ones.
    pub float_result_bytes: Vec<u32>,
    pub argument_registers: usize,
    /// How many bytes above the stack pointer hold arguments, and so are the function's own.
    pub stack_bytes: u32,
    /// Which words of the arguments point at a copy that nobody reads afterwards.
    pub copies: Vec<u32>,
}

/// One executable, and how to run it.
pub struct Build<'a> {
    pub program: &'a Program,
    pub setup: Setup,
    pub objects: Vec<Object>,
    /// What the bytes of a new heap block hold. Unless it is zero, the stack moves too.
    pub filling: u8,
}

/// Where two builds differ.
#[derive(Clone)]
pub enum Place {
    Result,
    Global(String),
    Heap { size: u32, offset: u32 },
    Stack,
}

/// The first thing in which two builds differ.
pub enum Difference {
    /// Calls are counted from 1.
    InCall(u64, Place),
    AtExit(Place),
    /// After this many calls that both made.
    Calls(u64),
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Place::Result => write!(out, "its result"),
            Place::Global(name) => write!(out, "the global '{name}'"),
            Place::Heap { size, offset } => {
                write!(out, "byte {offset} of a heap block of {size} bytes")
            }
            Place::Stack => write!(out, "a variable on its caller's stack"),
        }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Difference::InCall(number, Place::Result) => {
                write!(out, "call {number} of the measured function returns another value")
            }
            Difference::InCall(number, place) => {
                write!(
                    out,
                    "call {number} of the measured function leaves another value in {place}"
                )
            }
            Difference::AtExit(place) => write!(out, "{place} ends with another value"),
            Difference::Calls(count) => {
                write!(out, "its calls of the measured function differ from call {} on", count + 1)
            }
        }
    }
}

/// The first build is the one expected, and the second is held to it. Any others are the first with
/// other values in what it leaves uninitialised; no byte counts in which they differ from it.
pub fn first_difference(builds: Vec<Build>, signature: &Signature) -> Option<Difference> {
    let decode = |Build { program, setup, .. }: &Build| {
        Code::decode(program.isa, program.code_address, &program.code, setup)
    };
    let codes: Vec<Code> = builds.iter().map(decode).collect();
    let mut replays = builds.into_iter().zip(&codes).map(|(build, code)| Replay::new(build, code));
    let mut expected = replays.next()?;
    let mut others = replays.map(|other| (Pairing::new(signature), other));
    let (mut pairing, mut actual) = others.next()?;
    let mut fillings: Vec<_> = others.collect();
    let mut undefined = FxHashSet::default();
    let mut calls = 0;
    loop {
        let event = expected.advance();
        if actual.advance() != event {
            return Some(Difference::Calls(calls));
        }
        undefined.clear();
        fillings.retain_mut(|(pairing, filled)| {
            let is_in_step = filled.advance() == event;
            if is_in_step {
                pairing.add_differences(event, &expected, filled, &mut undefined);
            }
            is_in_step
        });
        match (event, pairing.first_difference(event, &expected, &actual, &mut undefined)) {
            (Event::Stopped, place) => return place.map(Difference::AtExit),
            (_, Some(place)) => return Some(Difference::InCall(calls + 1, place)),
            (Event::Called, None) => (),
            (Event::Returned | Event::Abandoned, None) => calls += 1,
        }
    }
}
