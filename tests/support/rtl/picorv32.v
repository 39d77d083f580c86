// PicoRV32 with interrupts. They, and its exceptions, go to address 16.
module soc;
    wire clk, reset, timer_expired, accessing, accessed, valid, write, waiting, ready;
    wire [31:0] address, stored, loaded, word, first, second, result;
    wire [3:0] written_bytes;

    devices devices (.fetching(1'b0), .pc(32'd0), .fetched(), .instruction(), .*);

    picorv32 #(
        .BARREL_SHIFTER(1), .ENABLE_FAST_MUL(1), .ENABLE_DIV(1), .ENABLE_PCPI(1), .ENABLE_IRQ(1),
        .LATCHED_IRQ(7)
    ) core (
        .clk(clk), .resetn(!reset), .irq({28'd0, timer_expired, 3'd0}),
        .mem_valid(accessing), .mem_ready(accessed), .mem_addr(address), .mem_wdata(stored),
        .mem_wstrb(written_bytes), .mem_rdata(loaded),
        .pcpi_valid(valid), .pcpi_insn(word), .pcpi_rs1(first), .pcpi_rs2(second),
        .pcpi_wr(write), .pcpi_rd(result), .pcpi_wait(waiting), .pcpi_ready(ready)
    );

    ise_pcpi pcpi (
        .clk(clk), .resetn(!reset),
        .pcpi_valid(valid), .pcpi_insn(word), .pcpi_rs1(first), .pcpi_rs2(second),
        .pcpi_wr(write), .pcpi_rd(result), .pcpi_wait(waiting), .pcpi_ready(ready)
    );
endmodule
