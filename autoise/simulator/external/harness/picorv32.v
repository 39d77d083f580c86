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
    wire is_mapped = address[31];

    picorv32 #(
        .PROGADDR_RESET(START), .BARREL_SHIFTER(1), .ENABLE_FAST_MUL(1), .ENABLE_DIV(1),
        .ENABLE_PCPI(1)
    ) core (
        .clk(clk), .resetn(!reset), .trap(trapped), .irq(32'b0),
        .mem_valid(accessing), .mem_ready(!is_mapped || served), .mem_addr(address),
        .mem_wdata(stored), .mem_wstrb(bytes), .mem_rdata(is_mapped ? answer : loaded),
        .pcpi_valid(valid), .pcpi_insn(word), .pcpi_rs1(first), .pcpi_rs2(second),
        .pcpi_wr(write), .pcpi_rd(result), .pcpi_wait(waiting), .pcpi_ready(ready),
        .rvfi_valid(retiring), .rvfi_pc_rdata(pc), .rvfi_rd_addr(destination), .rvfi_rd_wdata(value)
    );

    ise_pcpi pcpi (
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
