module autoise_const (
    input wire [31:0] x0,
    output wire [31:0] y0
);
    wire [31:0] t0 = x0;

    assign y0 = t0;
endmodule
module autoise_add (
    input wire [31:0] x0,
    input wire [31:0] x1,
    output wire [31:0] y0
);
    wire [31:0] t0 = x0 + x1;

    assign y0 = t0;
endmodule
module autoise_sub (
    input wire [31:0] x0,
    input wire [31:0] x1,
    output wire [31:0] y0
);
    wire [31:0] t0 = x0 - x1;

    assign y0 = t0;
endmodule
module autoise_mul (
    input wire [31:0] x0,
    input wire [31:0] x1,
    output wire [31:0] y0
);
    wire [31:0] t0 = x0 * x1;

    assign y0 = t0;
endmodule
module autoise_mulhu (
    input wire [31:0] x0,
    input wire [31:0] x1,
    output wire [31:0] y0
);
    wire [63:0] t0 = x0 * x1;
    wire [31:0] t1 = t0[63:32];

    assign y0 = t1;
    wire unused = &{1'b0, t0};
endmodule
module autoise_mulhs (
    input wire [31:0] x0,
    input wire [31:0] x1,
    output wire [31:0] y0
);
    wire [63:0] t0_product0 = $signed(x0) * $signed(x1);
    wire [63:0] t0 = t0_product0;
    wire [31:0] t1 = t0[63:32];

    assign y0 = t1;
    wire unused = &{1'b0, t0};
endmodule
module autoise_and (
    input wire [31:0] x0,
    input wire [31:0] x1,
    output wire [31:0] y0
);
    wire [31:0] t0 = x0 & x1;

    assign y0 = t0;
endmodule
module autoise_or (
    input wire [31:0] x0,
    input wire [31:0] x1,
    output wire [31:0] y0
);
    wire [31:0] t0 = x0 | x1;

    assign y0 = t0;
endmodule
module autoise_xor (
    input wire [31:0] x0,
    input wire [31:0] x1,
    output wire [31:0] y0
);
    wire [31:0] t0 = x0 ^ x1;

    assign y0 = t0;
endmodule
module autoise_shl (
    input wire [31:0] x0,
    input wire [31:0] x1,
    output wire [31:0] y0
);
    wire [31:0] t0 = x0 << x1[4:0];

    assign y0 = t0;
    wire unused = &{1'b0, x1};
endmodule
module autoise_lshr (
    input wire [31:0] x0,
    input wire [31:0] x1,
    output wire [31:0] y0
);
    wire [31:0] t0 = x0 >> x1[4:0];

    assign y0 = t0;
    wire unused = &{1'b0, x1};
endmodule
module autoise_ashr (
    input wire [31:0] x0,
    input wire [31:0] x1,
    output wire [31:0] y0
);
    wire [31:0] t0 = $signed(x0) >>> x1[4:0];

    assign y0 = t0;
    wire unused = &{1'b0, x1};
endmodule
module autoise_funnel (
    input wire [31:0] x0,
    input wire [31:0] x1,
    input wire [31:0] x2,
    output wire [31:0] y0
);
    function [31:0] funnel(input [31:0] high, input [31:0] low, input [4:0] amount);
        reg [31:0] unused_low;
        {funnel, unused_low} = {high, low} << amount;
    endfunction

    wire [31:0] t0 = funnel(x0, x1, x2[4:0]);

    assign y0 = t0;
    wire unused = &{1'b0, x2};
endmodule
module autoise_eq (
    input wire [31:0] x0,
    input wire [31:0] x1,
    output wire [31:0] y0
);
    wire [31:0] t0 = {31'd0, x0 == x1};

    assign y0 = t0;
endmodule
module autoise_ne (
    input wire [31:0] x0,
    input wire [31:0] x1,
    output wire [31:0] y0
);
    wire [31:0] t0 = {31'd0, x0 != x1};

    assign y0 = t0;
endmodule
module autoise_ult (
    input wire [31:0] x0,
    input wire [31:0] x1,
    output wire [31:0] y0
);
    function below(input [31:0] a, input [31:0] b);
        below = a < b;
    endfunction

    wire [31:0] t0 = {31'd0, below(x0, x1)};

    assign y0 = t0;
endmodule
module autoise_uge (
    input wire [31:0] x0,
    input wire [31:0] x1,
    output wire [31:0] y0
);
    function below(input [31:0] a, input [31:0] b);
        below = a < b;
    endfunction

    wire [31:0] t0 = {31'd0, !below(x0, x1)};

    assign y0 = t0;
endmodule
module autoise_slt (
    input wire [31:0] x0,
    input wire [31:0] x1,
    output wire [31:0] y0
);
    wire [31:0] t0 = {31'd0, $signed(x0) < $signed(x1)};

    assign y0 = t0;
endmodule
module autoise_sge (
    input wire [31:0] x0,
    input wire [31:0] x1,
    output wire [31:0] y0
);
    wire [31:0] t0 = {31'd0, $signed(x0) >= $signed(x1)};

    assign y0 = t0;
endmodule
module autoise_select (
    input wire [31:0] x0,
    input wire [31:0] x1,
    input wire [31:0] x2,
    output wire [31:0] y0
);
    wire [31:0] t0 = |x0 ? x1 : x2;

    assign y0 = t0;
endmodule
module autoise_umin (
    input wire [31:0] x0,
    input wire [31:0] x1,
    output wire [31:0] y0
);
    function below(input [31:0] a, input [31:0] b);
        below = a < b;
    endfunction

    wire [31:0] t0 = below(x0, x1) ? x0 : x1;

    assign y0 = t0;
endmodule
module autoise_umax (
    input wire [31:0] x0,
    input wire [31:0] x1,
    output wire [31:0] y0
);
    function below(input [31:0] a, input [31:0] b);
        below = a < b;
    endfunction

    wire [31:0] t0 = below(x1, x0) ? x0 : x1;

    assign y0 = t0;
endmodule
module autoise_smin (
    input wire [31:0] x0,
    input wire [31:0] x1,
    output wire [31:0] y0
);
    wire [31:0] t0 = $signed(x0) < $signed(x1) ? x0 : x1;

    assign y0 = t0;
endmodule
module autoise_smax (
    input wire [31:0] x0,
    input wire [31:0] x1,
    output wire [31:0] y0
);
    wire [31:0] t0 = $signed(x0) > $signed(x1) ? x0 : x1;

    assign y0 = t0;
endmodule
module autoise_abs (
    input wire [31:0] x0,
    output wire [31:0] y0
);
    function [31:0] abs_of(input [31:0] a);
        abs_of = a[31] ? -a : a;
    endfunction

    wire [31:0] t0 = abs_of(x0);

    assign y0 = t0;
endmodule
module autoise_popcount (
    input wire [31:0] x0,
    output wire [31:0] y0
);
    function [31:0] popcount_of(input [31:0] a);
        integer i;
        reg [5:0] count;
        begin
            count = 6'd0;
            for (i = 0; i < 32; i = i + 1) count = count + {5'd0, a[i]};
            popcount_of = {26'd0, count};
        end
    endfunction

    wire [31:0] t0 = popcount_of(x0);

    assign y0 = t0;
endmodule
module autoise_clz (
    input wire [31:0] x0,
    output wire [31:0] y0
);
    function [31:0] clz_of(input [31:0] a);
        reg [31:0] seen, first;
        integer i;
        begin
            seen = a;
            for (i = 1; i < 32; i = 2 * i) seen = seen | seen >> i;
            first = a & ~(seen >> 1);
            clz_of = {26'd0, ~|a, |(first & 32'h0000ffff), |(first & 32'h00ff00ff),
                |(first & 32'h0f0f0f0f), |(first & 32'h33333333), |(first & 32'h55555555)};
        end
    endfunction

    wire [31:0] t0 = clz_of(x0);

    assign y0 = t0;
endmodule
module autoise_ctz (
    input wire [31:0] x0,
    output wire [31:0] y0
);
    function [31:0] ctz_of(input [31:0] a);
        reg [31:0] seen, first;
        integer i;
        begin
            seen = a;
            for (i = 1; i < 32; i = 2 * i) seen = seen | seen << i;
            first = a & ~(seen << 1);
            ctz_of = {26'd0, ~|a, |(first & 32'hffff0000), |(first & 32'hff00ff00),
                |(first & 32'hf0f0f0f0), |(first & 32'hcccccccc), |(first & 32'haaaaaaaa)};
        end
    endfunction

    wire [31:0] t0 = ctz_of(x0);

    assign y0 = t0;
endmodule
module autoise_bswap (
    input wire [31:0] x0,
    output wire [31:0] y0
);
    function [31:0] bswap_of(input [31:0] a);
        bswap_of = {a[7:0], a[15:8], a[23:16], a[31:24]};
    endfunction

    wire [31:0] t0 = bswap_of(x0);

    assign y0 = t0;
endmodule
module autoise_bitreverse (
    input wire [31:0] x0,
    output wire [31:0] y0
);
    function [31:0] bitreverse_of(input [31:0] a);
        integer i;
        for (i = 0; i < 32; i = i + 1) bitreverse_of[i] = a[31 - i];
    endfunction

    wire [31:0] t0 = bitreverse_of(x0);

    assign y0 = t0;
endmodule
module autoise_lookup (
    input wire [31:0] x0,
    input wire [31:0] x1,
    output wire [31:0] y0
);
    function [31:0] table0(input [31:0] index);
        if (|index[31:2]) table0 = 32'd0;
        else case (index[1:0])
            2'd0: table0 = 32'd7;
            2'd1: table0 = 32'd0;
            2'd2: table0 = 32'h12c;
            default: table0 = 32'd0;
        endcase
    endfunction

    wire [31:0] t0 = table0(x0);

    assign y0 = t0;
    wire unused = &{1'b0, x1};
endmodule
