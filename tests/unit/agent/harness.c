/* The agent on the host, with stdin and stdout for its UART, to run under sanitizers. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ctrun_internal.h"

void ctrun_uart_put(unsigned octet) { putchar((int)octet); }

int ctrun_uart_get(int wait)
{
    int received = getchar();
    if (received == EOF && wait)
        exit(0);
    return received;
}

static void restart(void) { exit(0); }

/* Answers each frame with itself (E), its hash (S), or its payload unpacked (U) or packed (K). */
static void mirror(void)
{
    enum { CAPACITY = 3000 };
    octet *payload = malloc(CAPACITY), digest[32];
    for (;;) {
        struct ctrun_header header;
        struct ctrun_sha256 hash;
        struct ctrun_unpacker unpacker = {0, 0};
        unsigned size = ctrun_frame_receive(&header, payload, CAPACITY);
        octet *exact = memmove(payload + CAPACITY - size, payload, size); /* to catch an overread */
        ctrun_frame_begin(&header);
        if (header.kind == 'S') {
            ctrun_sha256_start(&hash);
            ctrun_sha256_add(&hash, exact, size);
            ctrun_sha256_peek(&hash, digest, sizeof digest);
            ctrun_frame_put(digest, sizeof digest);
        } else if (header.kind == 'U') {
            for (int next; (next = ctrun_unpack(&unpacker, exact, size)) >= 0;)
                ctrun_frame_put_octet((unsigned)next);
        } else if (header.kind == 'K') {
            ctrun_put_packed(exact, size);
        } else {
            ctrun_frame_put(exact, size);
        }
        ctrun_frame_end();
    }
}

int main(int argc, char **argv)
{
    static const struct ctrun_board board = {"", 0, restart, 0};
    char block[100];
    if (argc > 1)
        mirror();
    argc = ctrun_start(&board, &argv);
    int in = ctrun_open(argc ? argv[argc - 1] : "", CTRUN_READ), out = ctrun_open("", CTRUN_WRITE);
    for (long size; (size = ctrun_read(in, block, sizeof block)) > 0;) {
        ctrun_write(out, block, (unsigned long)size);
        ctrun_log(block, (unsigned long)size);
        ctrun_seek(in, block[0] % 8, CTRUN_FROM_HERE);
    }
    ctrun_exit(0);
}
