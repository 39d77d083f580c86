//! One build, run without timing from each call or return of the measured function to the next.

use rustc_hash::{FxHashMap, FxHashSet};

use super::blocks::{Allocator, HeapBlocks};
use super::{Build, Object, Signature};
use crate::simulator::code::Code;
use crate::simulator::hart::{Hart, Threaded};
use crate::simulator::kind::FIRST_FLOAT;
use crate::simulator::linux::program_header_bytes;
use crate::simulator::memory::{Memory, STACK, narrowed};
use crate::simulator::meter::Transfer;
use crate::simulator::trace::Trace;

/// How many registers a `jmp_buf` may start with, and how many bytes of floating point follow.
const SAVED_REGISTERS: u32 = 14;
const SAVED_FLOAT_BYTES: u32 = 12 * 8;

/// Why a replay paused.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Event {
    Called,
    Returned,
    /// The call was left by `longjmp` or `exit`.
    Abandoned,
    Stopped,
}

#[derive(Clone, Copy)]
enum Watched {
    Measured,
    Allocator(Allocator),
    SetJump,
}

/// A call that has not returned.
#[derive(Clone, Copy)]
struct Call {
    link: u32,
    frame: u32,
}

/// Objects, in the order of their addresses.
pub struct Objects(pub Vec<Object>);

impl Objects {
    fn sorted(mut objects: Vec<Object>) -> Self {
        objects.sort_by_key(|object| (object.address, object.size));
        Objects(objects)
    }

    pub fn holding(&self, address: u32) -> Option<&Object> {
        let object = self.0[..self.0.partition_point(|object| object.address <= address)].last()?;
        (address - object.address < object.size).then_some(object)
    }
}

/// A run that pauses at each event.
pub struct Replay<'a> {
    hart: Hart<'a>,
    code: &'a Code,
    threaded: Vec<Threaded>,
    /// Where it goes on, unless it has stopped.
    target: Option<u32>,
    allowance: u64,
    /// For each parcel.
    watched: Vec<Option<Watched>>,
    measuring: Option<Call>,
    allocating: Option<(Call, Allocator, [u32; 3])>,
    filling: u8,
    /// Of the part of a `jmp_buf` that may hold registers.
    saved_bytes: u32,
    /// Until the thread's variables have their place.
    thread_locals: Vec<Object>,

    pub named: FxHashMap<String, u32>,
    pub objects: Objects,
    pub compared: Objects,
    pub blocks: HeapBlocks,
    /// Of the latest call: the registers, then the first words on the stack.
    pub arguments: [u32; 32],
    /// The number of the first block that the latest call allocated.
    pub first_own_block: u64,
    pub saved_registers: FxHashSet<u32>,
    /// Where unnamed constants may be.
    pub constants: std::ops::Range<u32>,
}

/// So that what comes from the stack's addresses, which no two builds share, shows as undefined.
fn lower_stack(hart: &mut Hart, code: &Code) {
    const DISTANCE: u32 = 0x1_1130;
    let top = hart.stack_pointer();
    let start_up = hart.memory.read(top, STACK.end - top).unwrap_or_default();
    hart.memory.initialise(top - DISTANCE, &start_up);
    hart.registers[code.isa.stack as usize] -= u64::from(DISTANCE);
}

impl<'a> Replay<'a> {
    pub fn new(Build { program, mut setup, objects, filling }: Build, code: &'a Code) -> Self {
        let mut watched = vec![None; code.instructions.len()];
        let functions = program.symbols.iter().filter_map(|symbol| {
            let is_set_jump = symbol.name.trim_start_matches('_') == "setjmp";
            let allocator = symbol.name.parse().ok().map(Watched::Allocator);
            let watched = allocator.or(is_set_jump.then_some(Watched::SetJump))?;
            (!setup.is_own(symbol.address)).then_some((symbol.address, watched))
        });
        for (address, function) in functions.chain(setup.measured.map(|at| (at, Watched::Measured)))
        {
            if let Some(index) = code.index(address) {
                watched[index] = Some(function);
            }
        }
        let (thread_locals, objects): (Vec<_>, Vec<_>) =
            objects.into_iter().partition(|object| object.is_thread_local);
        let (headers, count) = program.headers;
        let mut hart = Hart::new(program, code, &mut setup);
        if filling != 0 {
            lower_stack(&mut hart, code);
        }
        Replay {
            threaded: hart.untimed(),
            hart,
            code,
            target: Some(program.entry),
            allowance: setup.instruction_limit.saturating_mul(code.parcels_per_word() as u64),
            watched,
            measuring: None,
            allocating: None,
            filling,
            saved_bytes: SAVED_REGISTERS * code.isa.word_bytes()
                + SAVED_FLOAT_BYTES * u32::from(setup.variant.f),
            thread_locals,
            named: objects.iter().map(|object| (object.name.clone(), object.address)).collect(),
            compared: Objects::sorted(objects.iter().filter(|o| o.is_compared).cloned().collect()),
            objects: Objects::sorted(objects),
            blocks: HeapBlocks::default(),
            arguments: [0; _],
            first_own_block: 0,
            saved_registers: FxHashSet::default(),
            constants: headers + program_header_bytes(code.isa.word_bytes()) * count
                ..program.code_address,
        }
    }

    pub fn memory(&self) -> &Memory {
        &self.hart.memory
    }

    pub fn trace(&self) -> &Trace {
        self.hart.memory.trace()
    }

    /// The words of the result, each with how many of its bytes count.
    pub fn result(&self, signature: &Signature) -> impl Iterator<Item = (u32, u32)> {
        let first = self.code.isa.result;
        let floats = (FIRST_FLOAT as usize + first..).zip(&signature.float_result_bytes);
        (first..).zip(&signature.result_bytes).chain(floats).flat_map(|(register, &bytes)| {
            let value = self.hart.registers[register];
            (0..bytes).step_by(4).map(move |low| ((value >> (8 * low)) as u32, bytes - low))
        })
    }

    pub fn advance(&mut self) -> Event {
        let event = self.next_event();
        if event != Event::Called {
            self.hart.memory.end_trace();
        }
        if !self.thread_locals.is_empty() {
            let (register, offset) = self.code.isa.thread_pointer;
            let start = (self.hart.registers[register as usize] as u32).wrapping_sub(offset);
            for mut object in self.thread_locals.drain(..).filter(|object| object.is_compared) {
                object.address = start.wrapping_add(object.address);
                self.named.insert(object.name.clone(), object.address);
                self.compared.0.push(object);
            }
            self.compared = Objects::sorted(std::mem::take(&mut self.compared.0));
        }
        event
    }

    fn next_event(&mut self) -> Event {
        while let Some(from) = self.target {
            let (code, watched) = (self.code, &self.watched);
            let innermost = self.allocating.map(|(call, ..)| call).or(self.measuring);
            let is_notable = |jump: Transfer| {
                innermost.is_some_and(|call| jump.leaves(call.frame))
                    || code.index(jump.target).is_some_and(|index| watched[index].is_some())
            };
            let jump = self.hart.run_until(&self.threaded, from, &mut self.allowance, is_notable);
            self.target = jump.map(|jump| jump.target);
            if let Some(event) = jump.and_then(|jump| self.arrive(jump)) {
                return event;
            }
        }
        if self.measuring.take().is_some() { Event::Abandoned } else { Event::Stopped }
    }

    fn arrive(&mut self, jump: Transfer) -> Option<Event> {
        let (isa, Transfer { target, link, stack }) = (self.code.isa, jump);
        if let Some((call, allocator, arguments)) = self.allocating {
            if !jump.leaves(call.frame) {
                return None;
            }
            self.allocating = None;
            let (result, memory) =
                (narrowed(self.hart.registers[isa.result]), &mut self.hart.memory);
            self.blocks.note(allocator, arguments, result, memory, self.filling);
        }
        if let Some(call) = self.measuring.take_if(|call| jump.leaves(call.frame)) {
            return Some(if target == call.link { Event::Returned } else { Event::Abandoned });
        }
        let call = Call { link, frame: stack };
        let passed = &self.hart.registers[isa.arguments.clone()];
        match self.watched[self.code.index(target)?]? {
            Watched::Allocator(allocator) => {
                self.allocating =
                    Some((call, allocator, [passed[0], passed[1], passed[2]].map(narrowed)));
            }
            Watched::SetJump => {
                let (start, offsets) = (passed[0] as u32, (0..self.saved_bytes).step_by(4));
                self.saved_registers.extend(offsets.map(|offset| start.wrapping_add(offset)));
            }
            Watched::Measured if self.measuring.is_none() => {
                let (in_registers, on_stack) = self.arguments.split_at_mut(passed.len());
                in_registers
                    .iter_mut()
                    .zip(passed)
                    .for_each(|(word, &value)| *word = narrowed(value));
                let offsets = (isa.stack_arguments..).step_by(isa.word_bytes() as usize);
                for (word, offset) in on_stack.iter_mut().zip(offsets) {
                    *word = self.hart.memory.word(stack.wrapping_add(offset));
                }
                self.first_own_block = self.blocks.next_number;
                self.measuring = Some(call);
                self.hart.memory.start_trace(stack);
                return Some(Event::Called);
            }
            Watched::Measured => (),
        }
        None
    }
}
