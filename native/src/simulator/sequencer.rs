//! Executes an instruction that accesses memory or repeats. `autoise/model/memory.py` has the rules.

use super::Fault;
use super::code::Custom;
use super::kind::Registers;
use super::memory::Memory;
use crate::instruction::Evaluator;

/// A load or a store, and where it meets the datapath.
#[derive(Clone, Copy)]
pub struct Access {
    pub stores: bool,
    pub bytes: u32,
    /// The number of an output, as is `condition`.
    pub address: usize,
    pub condition: usize,
    /// The number of the output that is stored, or of the input that is loaded.
    pub data: usize,
}

/// Makes the datapath one iteration of a loop.
#[cfg_attr(feature = "python", derive(pyo3::FromPyObject))]
pub struct Repetition {
    pub interval: u32,
    pub iterations: u32,
    pub disjoint: Vec<(usize, usize)>,
    pub reach: usize,
}

/// An access that happened.
#[derive(Clone, Copy)]
pub struct Touch {
    pub address: u32,
    pub bytes: u32,
    pub stores: bool,
    /// When its iteration starts, in cycles from the first one's start.
    pub cycle: u32,
}

/// What executions of one instruction did.
#[derive(Clone, Copy, Default)]
pub struct Work {
    pub iterations: u64,
    pub loads: u64,
    pub stores: u64,
}

impl std::ops::AddAssign for Work {
    fn add_assign(&mut self, other: Work) {
        self.iterations += other.iterations;
        self.loads += other.loads;
        self.stores += other.stores;
    }
}

/// One execution.
pub struct Issued {
    pub extension: usize,
    /// The parcel at which it is timed.
    pub index: usize,
    pub work: Work,
    /// Its cycles beyond those of one iteration.
    pub further_cycles: u64,
}

/// Steps one instruction's datapath through its accesses and iterations.
pub struct Sequencer {
    accesses: Vec<Access>,
    repetition: Repetition,
    /// The steps that can be computed before any load, then after each one.
    stages: Vec<Vec<u32>>,
    /// For each iteration of this issue and each access, its address if it happened.
    addresses: Vec<Option<u32>>,
}

impl Sequencer {
    /// None if the instruction only computes, once.
    pub fn new(
        accesses: Vec<Access>,
        repetition: Option<Repetition>,
        of: &Evaluator,
    ) -> Option<Self> {
        let once = Repetition { interval: 0, iterations: 1, disjoint: Vec::new(), reach: 0 };
        (!accesses.is_empty() || repetition.is_some()).then(|| Sequencer {
            stages: of.stages(accesses.iter().filter(|access| !access.stores).count()),
            accesses,
            repetition: repetition.unwrap_or(once),
            addresses: Vec::new(),
        })
    }

    pub fn interval(&self) -> u32 {
        self.repetition.interval
    }

    /// Runs one issue, whose first `results` outputs go to general registers. It adds to `work`
    /// and `touches` even if it faults.
    #[expect(clippy::too_many_arguments)]
    pub fn run(
        &mut self,
        evaluator: &mut Evaluator,
        custom: &Custom,
        results: usize,
        registers: &mut Registers,
        address_mask: u64,
        memory: &mut Memory,
        work: &mut Work,
        mut touches: Option<&mut Vec<Touch>>,
    ) -> Result<(), Fault> {
        let write = |registers: &mut Registers, evaluator: &Evaluator, outputs| {
            for output in outputs {
                let (destination, mask): (u8, u64) =
                    (custom.destinations[output], custom.masks[output]);
                registers[destination as usize] = evaluator.output(output) & mask;
            }
        };
        self.addresses.clear();
        for iteration in 0..self.repetition.iterations {
            work.iterations += 1;
            if work.iterations.is_multiple_of(1 << 12) {
                crate::stopping::check();
            }
            let inputs = custom.sources.iter().map(|&source| registers[source as usize]);
            evaluator.set_inputs(inputs, custom.immediate);
            let mut stages = self.stages.iter();
            let mut next_stage = |evaluator: &mut Evaluator| {
                evaluator.run_steps(stages.next().expect("a stage follows each load"));
            };
            next_stage(evaluator);
            for access in &self.accesses {
                let happens = evaluator.output(access.condition) != 0;
                let (mut address, mut value) = (None, 0);
                if happens {
                    let at = evaluator.output(access.address) & address_mask;
                    value = transfer(memory, access, at, evaluator)?;
                    address = Some(at as u32);
                    *if access.stores { &mut work.stores } else { &mut work.loads } += 1;
                    if let Some(touches) = &mut touches {
                        let (bytes, cycle) = (access.bytes, iteration * self.repetition.interval);
                        touches.push(Touch {
                            address: at as u32,
                            bytes,
                            stores: access.stores,
                            cycle,
                        });
                    }
                }
                if !self.repetition.disjoint.is_empty() {
                    self.addresses.push(address);
                }
                if !access.stores {
                    evaluator.set_input(access.data, value);
                    next_stage(evaluator);
                }
            }
            self.check_disjoint(iteration as usize)?;
            write(registers, evaluator, results..custom.destinations.len());
            if evaluator.output(0) == 0 {
                break;
            }
        }
        write(registers, evaluator, 0..results);
        Ok(())
    }

    /// Hardware would have got this iteration wrong if an access met one that it may overtake.
    fn check_disjoint(&self, iteration: usize) -> Result<(), Fault> {
        let span = |iteration: usize, access: usize| {
            let start = u64::from(self.addresses[iteration * self.accesses.len() + access]?);
            Some(start..start + u64::from(self.accesses[access].bytes))
        };
        for &(first, second) in &self.repetition.disjoint {
            let Some(later) = span(iteration, second) else { continue };
            let mut earlier = (iteration.saturating_sub(self.repetition.reach)..iteration)
                .filter_map(|earlier| span(earlier, first));
            if earlier.any(|bytes| bytes.start < later.end && later.start < bytes.end) {
                return Err(Fault::Overlap(later.start as u32));
            }
        }
        Ok(())
    }
}

/// Returns what it loads.
fn transfer(memory: &mut Memory, access: &Access, at: u64, of: &Evaluator) -> Result<u64, Fault> {
    if at & u64::from(access.bytes - 1) != 0 {
        Err(Fault::Misaligned { address: at as u32, bytes: access.bytes as u8 })
    } else if access.stores {
        memory.store_sized(at, access.bytes, of.output(access.data)).map(|()| 0)
    } else {
        memory.load_sized(at, access.bytes)
    }
}
