// PicoRV32 in its fastest configuration, with the new instructions on PCPI, the accelerators on its
// bus and a memory without wait states. Its formal-verification port tells what retires.
module soc #(parameter [31:0] START = 0) (input clk, input reset, output trapped);
    import "DPI-C" function int read_word(int address);
    import "DPI-C" function void write_word(int address, int data, int strobes);
    import "DPI-C" function void retire(int pc, int destination, int value);

    wire valid, write, waiting, ready, accessing, retiring, served;
    wire [31:0] word, first, second, result, address, stored, pc, value, answer;
    wire [3:0] bytes;
    wire [4:0] destination;
    reg [31:0] loaded;
    wire is_mapped = address[31], accessed = !is_mapped || served;
    wire [31:0] read = is_mapped ? answer : loaded;

    wire core_valid, core_ready, unit_valid, unit_ready;
    wire [31:0] core_address, core_stored, unit_address, unit_stored;
    wire [3:0] core_bytes, unit_bytes;
`ifdef MEMORY_PORT
    ise_arbiter arbiter (
        .clk(clk), .resetn(!reset),
        .core_valid(core_valid), .core_ready(core_ready), .core_addr(core_address),
        .core_wdata(core_stored), .core_wstrb(core_bytes),
        .unit_valid(unit_valid), .unit_ready(unit_ready), .unit_addr(unit_address),
        .unit_wdata(unit_stored), .unit_wstrb(unit_bytes),
        .mem_valid(accessing), .mem_ready(accessed), .mem_addr(address), .mem_wdata(stored),
        .mem_wstrb(bytes)
    );
`else
    assign {accessing, address, stored, bytes} = {core_valid, core_address, core_stored, core_bytes};
    assign core_ready = accessed;
`endif

    picorv32 #(
        .PROGADDR_RESET(START), .BARREL_SHIFTER(1), .ENABLE_FAST_MUL(1), .ENABLE_DIV(1),
        .ENABLE_PCPI(1)
    ) core (
        .clk(clk), .resetn(!reset), .trap(trapped), .irq(32'b0),
        .mem_valid(core_valid), .mem_ready(core_ready), .mem_addr(core_address),
        .mem_wdata(core_stored), .mem_wstrb(core_bytes), .mem_rdata(read),
        .pcpi_valid(valid), .pcpi_insn(word), .pcpi_rs1(first), .pcpi_rs2(second),
        .pcpi_wr(write), .pcpi_rd(result), .pcpi_wait(waiting), .pcpi_ready(ready),
        .rvfi_valid(retiring), .rvfi_pc_rdata(pc), .rvfi_rd_addr(destination), .rvfi_rd_wdata(value)
    );

    ise_pcpi pcpi (
`ifdef MEMORY_PORT
        .mem_valid(unit_valid), .mem_ready(unit_ready), .mem_addr(unit_address),
        .mem_wdata(unit_stored), .mem_wstrb(unit_bytes), .mem_rdata(read),
`endif
        .clk(clk), .resetn(!reset),
        .pcpi_valid(valid), .pcpi_insn(word), .pcpi_rs1(first), .pcpi_rs2(second),
        .pcpi_wr(write), .pcpi_rd(result), .pcpi_wait(waiting), .pcpi_ready(ready)
    );

    accelerators accelerators (
        .clk(clk), .reset(reset), .valid(accessing), .write(|bytes), .address(address),
        .wdata(stored), .ready(served), .rdata(answer)
    );

    always @(negedge clk) begin
        loaded <= read_word(address);
        if (accessing && !is_mapped)
            write_word(address, stored, bytes);
        if (retiring)
            retire(pc, destination, value);
    end
endmodule
