// VexRiscv with the exported unit, 64 KiB of memory that starts as firmware.hex, and board.h's devices.
module soc;
    reg clk = 0, reset = 1;
    always #1 clk = !clk;
    initial #8 reset = 0;

    wire cmd_valid, cmd_ready, rsp_valid, rsp_ready, i_cycle, i_strobe, d_cycle, d_strobe, d_write;
    wire [9:0] function_id;
    wire [31:0] first, second, result, stored;
    wire [29:0] i_word, d_word;
    wire [3:0] d_bytes;

    reg [7:0] memory[0:65535];
    initial $readmemh("firmware.hex", memory);

    function [31:0] word_at(input [13:0] word);
        word_at = {memory[{word, 2'd3}], memory[{word, 2'd2}], memory[{word, 2'd1}], memory[{word, 2'd0}]};
    endfunction

    // It counts down and rests at 1. At 0 it is off.
    reg [31:0] timer = 0, cycles = 0;

    always @(posedge clk) begin
        cycles <= cycles + 1;
        if (timer > 1) timer <= timer - 1;
        if (cycles == 10_000_000) $fatal(1, "the firmware does not end");
        if (d_cycle && d_strobe && d_write)
            case ({d_word, 2'b0})
                32'hf0000000: $write("%c", stored[7:0]);
                32'hf0000004: begin $display("%0d cycles", cycles); $finish; end
                32'hf0000008: timer <= stored;
                default:
                    for (integer i = 0; i < 4; i++)
                        if (d_bytes[i]) memory[{d_word[13:0], i[1:0]}] <= stored[8 * i +: 8];
            endcase
    end

    VexRiscv core (
        .clk, .reset, .externalResetVector(32'd0),
        .timerInterrupt(timer == 1), .softwareInterrupt(1'b0), .externalInterruptArray(32'd0),
        .CfuPlugin_bus_cmd_valid(cmd_valid), .CfuPlugin_bus_cmd_ready(cmd_ready),
        .CfuPlugin_bus_cmd_payload_function_id(function_id),
        .CfuPlugin_bus_cmd_payload_inputs_0(first), .CfuPlugin_bus_cmd_payload_inputs_1(second),
        .CfuPlugin_bus_rsp_valid(rsp_valid), .CfuPlugin_bus_rsp_ready(rsp_ready),
        .CfuPlugin_bus_rsp_payload_outputs_0(result),
        .iBusWishbone_CYC(i_cycle), .iBusWishbone_STB(i_strobe), .iBusWishbone_ADR(i_word),
        .iBusWishbone_ACK(i_cycle && i_strobe), .iBusWishbone_ERR(1'b0),
        .iBusWishbone_DAT_MISO(word_at(i_word[13:0])),
        .dBusWishbone_CYC(d_cycle), .dBusWishbone_STB(d_strobe), .dBusWishbone_ADR(d_word),
        .dBusWishbone_ACK(d_cycle && d_strobe), .dBusWishbone_ERR(1'b0),
        .dBusWishbone_DAT_MISO(word_at(d_word[13:0])),
        .dBusWishbone_WE(d_write), .dBusWishbone_DAT_MOSI(stored), .dBusWishbone_SEL(d_bytes)
    );

    Cfu unit (
        .clk, .reset, .cmd_valid, .cmd_ready, .cmd_payload_function_id(function_id),
        .cmd_payload_inputs_0(first), .cmd_payload_inputs_1(second),
        .rsp_valid, .rsp_ready, .rsp_payload_outputs_0(result)
    );
endmodule
