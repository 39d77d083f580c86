/* With the data in a fixed place, pointers to it do not change when the code does. */
SECTIONS {
    . = 0x10000 + SIZEOF_HEADERS;
    .rodata : { *(.rodata .rodata.* .srodata .srodata.*) }
    . = ALIGN(4096);
    .text : { *(.text .text.*) }
    . = 0x8000000;
    .data : { *(.data .data.* .sdata .sdata.*) }
    .bss : { *(.bss .bss.* .sbss .sbss.* COMMON) }
}
