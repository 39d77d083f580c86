/* With the data in a fixed place, pointers to it do not change when the code does. */
SECTIONS {
    . = 0x10000 + SIZEOF_HEADERS;
    .rodata : { *(.rodata .rodata.* .srodata .srodata.*) }
    .gcc_except_table : { *(.gcc_except_table .gcc_except_table.*) }
    .eh_frame_hdr : {
        PROVIDE(__eh_frame_hdr_start = .); KEEP(*(.eh_frame_hdr)) PROVIDE(__eh_frame_hdr_end = .);
    }
    .eh_frame : { PROVIDE(__eh_frame_start = .); KEEP(*(.eh_frame)) PROVIDE(__eh_frame_end = .); }
    . = ALIGN(4096);
    .text : { *(.text .text.*) }
    . = 0x8000000;
    /* C++ names this symbol, and the one that lld would make up breaks its relaxation. */
    .data : { PROVIDE_HIDDEN(__dso_handle = .); *(.data .data.* .sdata .sdata.*) }
    /* By priority, so that `std::cout` is ready before the program's own constructors run. */
    .init_array : { KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*))) KEEP(*(.init_array)) }
    .fini_array : { KEEP(*(SORT_BY_INIT_PRIORITY(.fini_array.*))) KEEP(*(.fini_array)) }
    .bss : { *(.bss .bss.* .sbss .sbss.* COMMON) }
}
