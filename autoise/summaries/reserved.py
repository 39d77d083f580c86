"""Words that no new instruction is called, whatever the function that it comes from is called."""

import re

_C = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl const
    constexpr continue default delete do double else enum explicit export extern false float for
    friend goto if inline int long main mutable namespace new not not_eq operator or or_eq private
    protected public register restrict return short signed sizeof static struct switch template this
    throw true try typedef typename typeof union unsigned using virtual void volatile while xor
    xor_eq abs labs llabs ffs div ldiv exp log pow sqrt sin cos tan round floor ceil trunc index
"""
_VERILOG = """
    accept_on alias always always_comb always_ff always_latch assert assign assume automatic before
    begin bind bins binsof bit buf byte casex casez cell chandle checker clocking cmos config
    constraint context cover covergroup coverpoint cross deassign defparam design disable dist edge
    end event eventually expect extends final first_match force foreach forever fork forkjoin
    function generate genvar global iff ifnone ignore_bins illegal_bins implements implies import
    incdir include initial inout input inside instance integer interconnect interface intersect join
    join_any join_none large let liblist library local localparam logic longint macromodule matches
    medium modport module nand negedge nettype nexttime nmos nor null output package packed
    parameter pmos posedge primitive priority program property pulldown pullup pure rand randc
    randcase randsequence rcmos real realtime ref reg reject_on release repeat restrict rnmos rpmos
    rtran scalared sequence shortint shortreal small soft solve specify specparam string strong
    super table tagged task throughout time timeprecision timeunit tran tri triand trior trireg type
    unique until until_with untyped use uwire var vectored wait wait_order wand weak wildcard wire
    with within wor xnor
"""
_CORE_DSL = """
    architectural_state assembly behavior bitsizeof combines core encoding extends functions
    instructions instructionset provides spawn
"""
_RISC_V = """
    add addi addw and andi andn auipc bclr beq bext bge bgeu binv blt bltu bne brev8 bset call clmul
    clmulh clmulr clz cpop ctz div divu ebreak ecall fadd fdiv fence fmadd fmax fmin fmul fsqrt fsub
    j jal jalr la lb lbu ld lh lhu li lui lw lwu max maxu min minu mul mulh mulhsu mulhu mulw mv neg
    nop orn ori pack packh rem remu ret rev8 rol rolw ror rori rorw sb sd seqz sh sh1add sh2add
    sh3add sha256sig0 sha256sig1 sha256sum0 sha256sum1 sha512sig0 sha512sig1 sha512sum0 sha512sum1
    sll slli slt slti sltiu sltu sm3p0 sm3p1 sm4ed sm4ks snez sra srai srl srli sub subw sw tail
    unzip xori xperm4 xperm8 zip
"""
_WORDS = frozenset(f"{_C} {_VERILOG} {_CORE_DSL} {_RISC_V}".split())
_OURS = re.compile(
    r"(ise|state|table|[xyt]|u?int)\d+(_t)?|imm|more|turn|save|restore|context|extension|autoise.*"
    r"|(supply|strong|weak|pull|highz|tri|unique|r?tranif|bufif|notif)[01]|end[a-z]+"
)
"""The names in an instruction's C and in the exports, and Verilog's families of keywords."""


def is_reserved(name: str) -> bool:
    return name.lower() in _WORDS or bool(_OURS.fullmatch(name.lower()))
