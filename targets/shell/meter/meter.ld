/* One read-only segment with no padding, because the file may cross a serial line. Without the
 * stack's header, a 32-bit kernel would make all memory of the IUT executable. */
ENTRY(_start)
PHDRS { code PT_LOAD FILEHDR PHDRS FLAGS(5); stack PT_GNU_STACK FLAGS(6); }
SECTIONS
{
    . = 0x400000 + SIZEOF_HEADERS;
    .text : { *(.text .text.* .rodata .rodata.*) } :code
    /DISCARD/ : { *(.note.* .comment .data .bss) }
}
