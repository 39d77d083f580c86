// 256 kB of memory from +image=FILE, a timer, and ports that print. With +waits, accesses take a
// random time.
module devices (
    output reg clk, output reg reset, output wire timer_expired,
    input wire fetching, input wire [31:0] pc, output wire fetched, output wire [31:0] instruction,
    input wire accessing, input wire [31:0] address, input wire [3:0] written_bytes,
    input wire [31:0] stored, output wire accessed, output wire [31:0] loaded
);
    localparam [31:0] RESULT = 32'h80000000, TRAP = RESULT + 4, TIMER = RESULT + 8, END = RESULT + 12;

    reg [31:0] memory [0:65535];
    reg [31:0] cycle = 0, noise = 1, timer = 0;
    reg waits;
    string image;

    initial begin
        waits = $test$plusargs("waits");
        if ($value$plusargs("image=%s", image))
            $readmemh(image, memory);
        {clk, reset} = 2'b01;
        forever #1 clk = !clk;
    end

    assign timer_expired = timer == 1;
    assign fetched = fetching && (!waits || noise[0]);
    assign accessed = accessing && (!waits || noise[9]);
    assign instruction = memory[pc[17:2]];
    assign loaded = address[31] ? 0 : memory[address[17:2]];

    always @(posedge clk) begin
        cycle <= cycle + 1;
        reset <= cycle < 8;
        noise <= noise >> 1 ^ (noise[0] ? 32'hedb88320 : 0);
        if (timer > 1)
            timer <= timer - 1;
        if (accessed && |written_bytes && !reset)
            case (address)
                RESULT: $display("result %0d", stored);
                TRAP: $display("trap %0d", stored);
                TIMER: timer <= stored;
                END: $finish;
                default:
                    for (int at = 0; at < 4; at++)
                        if (written_bytes[at])
                            memory[address[17:2]][8 * at +: 8] <= stored[8 * at +: 8];
            endcase
        // A program that hangs prints too little.
        if (cycle == 2000000)
            $finish;
    end
endmodule
