//! Branches and jumps, and whatever else needs its own address or may end a straight run: system
//! calls, traps and new instructions.

use super::Hart;
use super::integer::signed;
use super::threaded::{Handler, RunEnd, Threaded, proceed};
use crate::simulator::code::{Custom, Extension};
use crate::simulator::kind::{Decoded, Kind};
use crate::simulator::sequencer::{Issued, Work};
use crate::simulator::{Fault, Stop, interruption};

pub fn handler<const BITS: u32, const PARCELS: usize>(kind: Kind) -> Handler {
    macro_rules! branch {
        (|$a:ident, $b:ident| $taken:expr) => {
            |hart, Threaded { decoded, .. }, rest| {
                let ($a, $b, _) = hart.operands::<BITS>(decoded);
                match $taken {
                    true => RunEnd { following: rest.len(), target: decoded.immediate },
                    false => proceed::<PARCELS>(hart, rest),
                }
            }
        };
    }

    use Kind::*;
    match kind {
        Beq => branch!(|a, b| a == b),
        Bne => branch!(|a, b| a != b),
        Blt => branch!(|a, b| signed::<BITS>(a) < signed::<BITS>(b)),
        Bge => branch!(|a, b| signed::<BITS>(a) >= signed::<BITS>(b)),
        Bltu => branch!(|a, b| a < b),
        Bgeu => branch!(|a, b| a >= b),
        Jal => |hart, this, rest| hart.jump::<PARCELS>(&this.decoded, this.decoded.immediate, rest),
        Jalr => |hart, this, rest| {
            let target = hart.address::<BITS>(&this.decoded) & !1;
            match u32::try_from(target) {
                Ok(target) => hart.jump::<PARCELS>(&this.decoded, target, rest),
                Err(_) => hart.halt(Fault::Jump(target).into(), rest),
            }
        },
        Auipc => |hart, Threaded { decoded, .. }, rest| {
            let (own, (.., offset)) = (hart.address_at(0, rest), hart.operands::<64>(decoded));
            hart.registers[decoded.rd as usize] = offset.wrapping_add(own.into());
            proceed::<PARCELS>(hart, rest)
        },
        FenceI => |hart, _, rest| proceed::<PARCELS>(hart, rest),
        SystemCall => |hart, _, rest| match hart.call_system(hart.address_at(PARCELS, rest)) {
            Some(target) => RunEnd { following: rest.len(), target },
            None => proceed::<PARCELS>(hart, rest),
        },
        Custom => |hart, this, rest| {
            let parcels = hart.custom(this.decoded.immediate as usize);
            proceed::<1>(hart, &rest[parcels - 1..])
        },
        Sequenced => |hart, this, rest| {
            let custom = &hart.code.customs[this.decoded.immediate as usize];
            match hart.sequenced(custom, hart.code.words.len() - 1 - rest.len()) {
                true => proceed::<1>(hart, &rest[custom.parcels - 1..]),
                false => RunEnd { following: rest.len(), target: 0 },
            }
        },
        Trap => |hart, _, rest| hart.halt(Fault::Trap.into(), rest),
        _ => |hart, this, rest| {
            hart.halt(Fault::IllegalInstruction(this.decoded.immediate).into(), rest)
        },
    }
}

impl Hart<'_> {
    #[inline(always)]
    fn jump<const PARCELS: usize>(
        &mut self,
        decoded: &Decoded,
        target: u32,
        rest: &[Threaded],
    ) -> RunEnd {
        self.registers[decoded.rd as usize] = self.address_at(PARCELS, rest).into();
        RunEnd { following: rest.len(), target }
    }

    /// Returns how many parcels the instruction has.
    #[inline(never)]
    fn custom(&mut self, which: usize) -> usize {
        let custom = &self.code.customs[which];
        let evaluator = &mut self.extensions[custom.extension].evaluator;
        let inputs = custom.sources.iter().map(|&source| self.registers[source as usize]);
        evaluator.run(inputs, custom.immediate);
        let destinations = custom.destinations.iter().zip(&custom.masks);
        for ((&destination, mask), value) in destinations.zip(evaluator.outputs()) {
            self.registers[destination as usize] = value & mask;
        }
        custom.parcels
    }

    /// An instruction that accesses memory or repeats, and starts at the parcel `index`.
    /// Returns whether the program goes on.
    #[inline(never)]
    fn sequenced(&mut self, custom: &Custom, index: usize) -> bool {
        let Hart { registers, memory, touches, .. } = self;
        let Extension { evaluator, sequencer, outputs, .. } =
            &mut self.extensions[custom.extension];
        let sequencer = sequencer.as_mut().expect("it was decoded as one that has a sequencer");
        let mut work = Work::default();
        let (touches, mask) = (touches.as_mut(), self.code.isa.word_mask());
        let ended =
            sequencer.run(evaluator, custom, *outputs, registers, mask, memory, &mut work, touches);
        let further_cycles = (work.iterations - 1) * u64::from(sequencer.interval());
        self.issued.push(Issued { extension: custom.extension, index, work, further_cycles });
        self.has_news = true;
        ended.map_err(|fault| self.stop = Some(fault.into())).is_ok()
    }

    /// Returns where to go, if not to `next`.
    #[cold]
    #[inline(never)]
    pub fn call_system(&mut self, next: u32) -> Option<u32> {
        let Hart { registers, process, memory, code, .. } = self;
        let target = match (code.isa.system_call)(registers, process, memory) {
            Ok(()) if !process.signals.are_due() => return None,
            Ok(()) => {
                interruption::enter(code.isa, registers, process, memory, next).map_err(Stop::from)
            }
            Err(stop) => Err(stop),
        };
        self.stop = target.err();
        Some(target.unwrap_or(0))
    }
}
