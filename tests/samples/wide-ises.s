.insn r 0x0b, imm % 8, 0 + imm / 8, rd, rs1, rs2
.insn r 0x0b, 6, 68, rd, zero, zero
.insn r 0x0b, imm % 8, 64 + imm / 8, rd, rs1, zero
.insn r 0x0b, 0 + imm, 68, zero, rs1, rs2
.insn r 0x0b, 7, 68, zero, rs1, rs2
.insn r 0x0b, 0, 69, rd, rs1, rs2
.insn r 0x0b, 2 + imm, 68, rd, rs1, rs2
.insn r 0x0b, 1, 69, rd, zero, zero
.insn r 0x0b, imm % 8, 16 + imm / 8, zero, rs1, rs2
.insn r 0x0b, 2, 69, zero, rs1, rs2
.insn r 0x0b, 3, 69, rd, rs1, rs2
.insn r 0x0b, imm % 8, 32 + imm / 8, rd, rs1, zero
.insn r 0x0b, 4, 69, rd, zero, zero
.insn r 0x0b, imm % 8, 48 + imm / 8, zero, rs1, rs2
.insn r 0x0b, 5, 69, zero, rs1, rs2
.insn r 0x0b, 6, 69, rd, rs1, zero
.insn r 0x0b, 7, 69, rd, zero, zero
.insn r 0x0b, 4 + imm, 68, zero, rs1, rs2
.insn r 0x0b, 0, 70, zero, rs1, rs2
.insn r 0x0b, 1, 70, rd, rs1, rs2
.insn r 0x0b, 2, 70, rd, zero, zero
.insn r 0x0b, 3, 70, rd, zero, zero
