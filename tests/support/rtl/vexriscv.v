// VexRiscv with its timer interrupt. With +ready_only_when_valid, it sees a CFU that is never ready
// while it is idle.
module soc;
    wire clk, reset, timer_expired, fetched, accessed, i_cycle, i_strobe, d_cycle, d_strobe, d_write;
    wire cmd_valid, cmd_ready, rsp_valid, rsp_ready;
    wire [31:0] instruction, stored, loaded, first, second, result;
    wire [29:0] i_word, d_word;
    wire [9:0] function_id;
    wire [3:0] d_bytes;
    reg ready_only_when_valid;
    initial ready_only_when_valid = $test$plusargs("ready_only_when_valid");

    devices devices (
        .fetching(i_cycle && i_strobe), .pc({i_word, 2'b0}), .accessing(d_cycle && d_strobe),
        .address({d_word, 2'b0}), .written_bytes(d_write ? d_bytes : 4'd0), .*
    );

    VexRiscv core (
        .clk(clk), .reset(reset), .externalResetVector(32'd0),
        .timerInterrupt(timer_expired), .softwareInterrupt(1'b0), .externalInterruptArray(32'b0),
        .CfuPlugin_bus_cmd_valid(cmd_valid),
        .CfuPlugin_bus_cmd_ready(cmd_ready && (cmd_valid || !ready_only_when_valid)),
        .CfuPlugin_bus_cmd_payload_function_id(function_id),
        .CfuPlugin_bus_cmd_payload_inputs_0(first), .CfuPlugin_bus_cmd_payload_inputs_1(second),
        .CfuPlugin_bus_rsp_valid(rsp_valid), .CfuPlugin_bus_rsp_ready(rsp_ready),
        .CfuPlugin_bus_rsp_payload_outputs_0(result),
        .iBusWishbone_CYC(i_cycle), .iBusWishbone_STB(i_strobe), .iBusWishbone_ADR(i_word),
        .iBusWishbone_ACK(fetched), .iBusWishbone_DAT_MISO(instruction), .iBusWishbone_ERR(1'b0),
        .dBusWishbone_CYC(d_cycle), .dBusWishbone_STB(d_strobe), .dBusWishbone_ADR(d_word),
        .dBusWishbone_ACK(accessed), .dBusWishbone_DAT_MISO(loaded), .dBusWishbone_ERR(1'b0),
        .dBusWishbone_WE(d_write), .dBusWishbone_DAT_MOSI(stored), .dBusWishbone_SEL(d_bytes)
    );

    Cfu cfu (
        .clk(clk), .reset(reset), .cmd_valid(cmd_valid), .cmd_ready(cmd_ready),
        .cmd_payload_function_id(function_id),
        .cmd_payload_inputs_0(first), .cmd_payload_inputs_1(second),
        .rsp_valid(rsp_valid), .rsp_ready(rsp_ready), .rsp_payload_outputs_0(result)
    );
endmodule
