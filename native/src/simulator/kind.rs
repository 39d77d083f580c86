//! The operations that the instruction sets share, and the registers that they name.

/// What a machine instruction does, whichever ISA it came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd)]
#[rustfmt::skip]
pub enum Kind {
    Add, Sub, Sll, Slt, Sltu, Xor, Srl, Sra, Or, And,
    Addi, Slli, Slti, Sltiu, Xori, Srli, Srai, Ori, Andi,
    Mul, Mulh, Mulhsu, Mulhu, Div, Divu, Rem, Remu,
    Andn, Orn, Xnor, Min, Minu, Max, Maxu, Rol, Ror, Rori,
    Clz, Ctz, Cpop, SextB, SextH, ZextH, OrcB, Rev8,
    ShiftAdd, ShiftAddUw, SlliUw, Bclr, Bext, Binv, Bset,

    Addw, Subw, Sllw, Srlw, Sraw, Addiw, Slliw, Srliw, Sraiw,
    Mulw, Divw, Divuw, Remw, Remuw, Rolw, Rorw, Roriw, Clzw, Ctzw, Cpopw,

    // `Sw`, `Ld` and `Sd` move floating-point registers too.
    Lb, Lh, Lw, Ld, Lbu, Lhu, Lwu, Flw, Sb, Sh, Sw, Sd,
    Beq, Bne, Blt, Bge, Bltu, Bgeu, Jal, Jalr, Auipc,
    Atomic, FenceI, SystemCall, Trap, Custom, Sequenced, Illegal,

    FloatAdd, FloatSub, FloatMul, FloatFused, FloatDiv, FloatSqrt,
    FloatResize, FloatToInteger, FloatFromInteger,
    FloatSign, FloatMinMax, FloatCompare, FloatClass, FloatToBits, FloatFromBits, FloatControl,

    Nor, Clo, Movz, Movn, CheckedAdd, CheckedSub, TrapIf, TrapIfImmediate,
    Mult, Multu, Madd, Maddu, Msub, Msubu, DivRem, DivRemu, HeldMul, FromHiLo, ToHiLo,
    Lwl, Lwr, Swl, Swr, StoreConditional,
    DelayedBeq, DelayedBne, DelayedBlt, DelayedBge, DelayedJal, DelayedJalr,
    LikelyBeq, LikelyBne, LikelyBlt, LikelyBge,
}

impl Kind {
    /// Whether it is a new instruction. One that accesses memory or repeats is `Sequenced`.
    pub fn is_custom(self) -> bool {
        matches!(self, Kind::Custom | Kind::Sequenced)
    }

    /// Whether it only computes an integer, at the width of a register.
    pub fn is_integer(self) -> bool {
        (Kind::Add..=Kind::Bset).contains(&self)
    }

    pub fn is_load_or_store(self) -> bool {
        (Kind::Lb..=Kind::Sd).contains(&self)
    }

    /// Loads and stores are not.
    pub fn is_float(self) -> bool {
        (Kind::FloatAdd..=Kind::FloatControl).contains(&self)
    }

    /// Whether it is floating-point arithmetic or a conversion, and so no mere move or comparison.
    pub fn rounds(self) -> bool {
        (Kind::FloatAdd..=Kind::FloatFromInteger).contains(&self)
    }

    pub fn is_only_in_mips(self) -> bool {
        self >= Kind::Nor
    }

    pub fn has_delay_slot(self) -> bool {
        self >= Kind::DelayedBeq
    }

    /// What one of RV64's word instructions does to the low 32 bits of its operands.
    #[rustfmt::skip]
    pub fn on_words(self) -> Option<Kind> {
        use Kind::*;
        Some(match self {
            Addw => Add, Subw => Sub, Sllw => Sll, Srlw => Srl, Sraw => Sra,
            Addiw => Addi, Slliw => Slli, Srliw => Srli, Sraiw => Srai,
            Mulw => Mul, Divw => Div, Divuw => Divu, Remw => Rem, Remuw => Remu,
            Rolw => Rol, Rorw => Ror, Roriw => Rori, Clzw => Clz, Ctzw => Ctz, Cpopw => Cpop,
            _ => return None,
        })
    }
}

/// Any `u8` indexes this without a bounds check. A 32-bit core's integers have zeros above them.
pub type Registers = [u64; 256];

/// RISC-V's floating-point registers are numbered from here.
pub const FIRST_FLOAT: u8 = 32;
/// The two words of MIPS's accumulator, which `Mult`, `DivRem` and their like write.
pub const HI: u8 = 33;
pub const LO: u8 = 34;
/// Writes to register zero go to this extra register, so that no instruction has to test for them.
pub const DISCARD: u8 = 64;
/// The rounding mode and the accrued exceptions of floating point.
pub const FCSR: u8 = 65;
/// The state registers are numbered from here.
pub const FIRST_STATE: u8 = 66;

/// One machine instruction.
#[derive(Clone, Copy, Debug)]
pub struct Decoded {
    pub kind: Kind,
    pub rd: u8,
    /// Zero where the instruction has no such operand.
    pub rs1: u8,
    pub rs2: u8,
    /// For branches and `jal` the target's address; for a new instruction an index into
    /// `Code::customs`; for `Atomic`, `Illegal` and floating point the whole word.
    pub immediate: u32,
}

pub const NOP: Decoded = Decoded { kind: Kind::Addi, rd: DISCARD, rs1: 0, rs2: 0, immediate: 0 };
pub const ILLEGAL: Decoded = Decoded { kind: Kind::Illegal, ..NOP };

impl Decoded {
    /// Only a fused multiply-add has a third.
    pub fn sources(&self) -> [u8; 3] {
        let is_fused = self.kind == Kind::FloatFused;
        [self.rs1, self.rs2, if is_fused { FIRST_FLOAT + (self.immediate >> 27) as u8 } else { 0 }]
    }

    /// Of floating point. A conversion between the two formats goes by its result.
    pub fn is_double(&self) -> bool {
        field(self.immediate, 25, 1) == 1
    }

    /// How many it loads or stores.
    pub fn bytes(&self) -> u32 {
        use Kind::*;
        match self.kind {
            Lb | Lbu | Sb => 1,
            Lh | Lhu | Sh => 2,
            Ld | Sd => 8,
            Atomic => 1 << field(self.immediate, 12, 2),
            _ => 4,
        }
    }
}

pub fn field(word: u32, low: u32, width: u32) -> u32 {
    (word >> low) & ((1 << width) - 1)
}

pub fn with_half(value: u64, is_high: bool, half: u32) -> u64 {
    let shift = 32 * u32::from(is_high);
    value & !(u64::from(u32::MAX) << shift) | u64::from(half) << shift
}

pub fn written(register: u8) -> u8 {
    if register == 0 { DISCARD } else { register }
}
