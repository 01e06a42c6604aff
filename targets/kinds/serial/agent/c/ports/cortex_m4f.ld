/* The memories of MPS2 with AN386. The stack comes first in RAM, so that an overflow faults. */
MEMORY
{
    CODE (rx) : ORIGIN = 0x00000000, LENGTH = 4M
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 4M
}
ENTRY(ctrun_reset)

SECTIONS
{
    .text : {
        ctrun_image_start = .;
        KEEP(*(.vectors))
        *(.text .text.* .rodata .rodata.*)
        . = ALIGN(4);
        __preinit_array_start = .; KEEP(*(.preinit_array)) __preinit_array_end = .;
        __init_array_start = .; KEEP(*(SORT(.init_array.*) .init_array)) __init_array_end = .;
        __fini_array_start = .; KEEP(*(SORT(.fini_array.*) .fini_array)) __fini_array_end = .;
    } > CODE
    .ARM.exidx : { *(.ARM.exidx*) } > CODE

    .stack (NOLOAD) : {
        ctrun_stack_bottom = .;
        . += DEFINED(ctrun_stack_size) ? ctrun_stack_size : 512K;
        ctrun_stack_top = .;
    } > RAM
    .data : {
        ctrun_data_start = .;
        *(.data .data.*)
        . = ALIGN(4);
        ctrun_data_end = .;
    } > RAM AT > CODE
    ctrun_data_load = LOADADDR(.data);
    ctrun_image_end = ctrun_data_load + SIZEOF(.data);
    .bss (NOLOAD) : {
        *(.bss .bss.* COMMON)
        . = ALIGN(8);
        ctrun_bss_end = .;
    } > RAM AT > RAM
    ctrun_heap_start = ctrun_bss_end;
    ctrun_heap_end = ORIGIN(RAM) + LENGTH(RAM);
}
