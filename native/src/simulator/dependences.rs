//! What must wait for what in a basic block of machine code.
//!
//! A general register orders only its writer before its readers, since a compiler for a wide core
//! would allocate registers to suit the schedule. State registers cannot be renamed.

use super::code::Code;
use super::footprint::Footprint;
use super::kind::{DISCARD, FIRST_STATE, Kind};
use super::timing::{Category, Price};
use crate::issue::{Block, Dependence, Task, Unit};

/// A register's contents, as an unknown value plus a constant. The unknown numbered 0 is zero.
#[derive(Clone, Copy, PartialEq, Eq)]
struct AffineValue {
    unknown: usize,
    offset: u32,
}

struct MemoryAccess {
    task: u32,
    cycles: u32,
    is_store: bool,
    address: AffineValue,
    bytes: u32,
    footprint: Footprint,
    reaches_accelerator: bool,
    /// The unknown in the stack pointer.
    frame: usize,
}

impl MemoryAccess {
    fn may_overlap(&self, other: &MemoryAccess) -> bool {
        if self.address.unknown != other.address.unknown {
            return self.footprint.meets(&other.footprint, self.frame == other.frame);
        }
        let distance = other.address.offset.wrapping_sub(self.address.offset);
        distance < self.bytes || distance.wrapping_neg() < other.bytes
    }
}

#[derive(Default)]
struct MemoryOrder {
    accesses: Vec<MemoryAccess>,
    latest_to_accelerator: Option<Dependence>,
}

impl MemoryOrder {
    fn add(&mut self, access: MemoryAccess, after: &mut Vec<Dependence>) {
        if access.reaches_accelerator {
            after.extend(self.latest_to_accelerator.replace((access.task, access.cycles)));
        }
        for earlier in self.accesses.iter().rev() {
            if (earlier.is_store || access.is_store) && earlier.may_overlap(&access) {
                after.push((earlier.task, if earlier.is_store { earlier.cycles } else { 0 }));
                // That store already follows whatever else this access must.
                let covers = earlier.address == access.address && earlier.bytes >= access.bytes;
                if earlier.is_store && covers {
                    break;
                }
            }
        }
        self.accesses.push(access);
    }
}

/// The instructions that start at the parcels `members`.
pub fn block(code: &Code, prices: &[Price], footprints: &[Footprint], members: &[usize]) -> Block {
    let (mut block, mut memory) = (Block::default(), MemoryOrder::default());
    let mut writers: [Option<Dependence>; 256] = [None; 256];
    let mut state_readers: Vec<(u8, u32)> = Vec::new();
    let mut contents: [AffineValue; 256] =
        std::array::from_fn(|unknown| AffineValue { unknown, offset: 0 });
    let mut unknowns = contents.len()..;
    for (number, &index) in (0..).zip(members) {
        let (instruction, price) = (&code.instructions[index], &prices[index]);
        let task = task(instruction.kind, price);
        let (reads, writes) = match code.custom(instruction) {
            Some(custom) => (&custom.sources[..], &custom.destinations[..]),
            None => (&instruction.sources()[..], &[instruction.rd][..]),
        };
        let mut after: Vec<_> = reads.iter().filter_map(|&read| writers[read as usize]).collect();
        for &register in writes.iter().filter(|&&written| written >= FIRST_STATE) {
            after.extend(writers[register as usize]);
            let readers = state_readers.extract_if(.., |reader| reader.0 == register);
            after.extend(readers.map(|(_, reader)| (reader, 0)));
        }
        state_readers
            .extend(reads.iter().filter(|&&read| read >= FIRST_STATE).map(|&read| (read, number)));

        let base = contents[instruction.rs1 as usize];
        let sum = AffineValue { offset: base.offset.wrapping_add(instruction.immediate), ..base };
        if task.unit == Unit::Memory {
            let stack = contents[code.isa.stack as usize];
            let access = MemoryAccess {
                task: number,
                cycles: task.cycles,
                is_store: price.category == Category::Store,
                address: sum,
                bytes: price.bytes,
                footprint: footprints[index].of_access(price.bytes, stack.offset as i32),
                reaches_accelerator: footprints[index].reaches(&code.bus),
                frame: stack.unknown,
            };
            memory.add(access, &mut after);
        }
        for (&register, unknown) in
            writes.iter().filter(|&&written| written != DISCARD).zip(&mut unknowns)
        {
            writers[register as usize] = Some((number, task.latency));
            contents[register as usize] = if instruction.kind == Kind::Addi {
                sum
            } else {
                AffineValue { unknown, offset: 0 }
            };
        }
        match price.category {
            Category::Branch | Category::Jump => block.close(task, after),
            _ => block.push(task, after),
        };
    }
    block
}

fn task(kind: Kind, price: &Price) -> Task {
    let unit = match price.category {
        Category::Alu | Category::Branch | Category::Jump => Unit::Alu,
        Category::Float if !kind.rounds() => Unit::Alu,
        Category::Multiply | Category::Divide | Category::Float => Unit::Multiplier,
        Category::Load | Category::Store => Unit::Memory,
        Category::Custom => Unit::Custom,
    };
    let cycles = price.cycles.min(price.if_taken);
    Task { unit, cycles, latency: cycles + price.use_stall }
}
