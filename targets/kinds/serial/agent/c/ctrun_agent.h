/* ctrun's agent: a command line and files for a program on a board with no OS, over one UART.
 * C99 with no heap. Where a char is wider than 8 bits, each holds one octet. */
#ifndef CTRUN_AGENT_H
#define CTRUN_AGENT_H

/* RAM is about (CTRUN_FILES * CTRUN_BUFFER + CTRUN_ARGUMENTS + CTRUN_LOG) octets. */
#ifndef CTRUN_FILES
#define CTRUN_FILES 5 /* open at once */
#endif
#ifndef CTRUN_BUFFER
#define CTRUN_BUFFER 4096 /* for each; even, from 64 to 16382. A smaller one costs more traffic */
#endif
#ifndef CTRUN_ARGUMENTS
#define CTRUN_ARGUMENTS 1024 /* the whole command line */
#endif
#ifndef CTRUN_LOG
#define CTRUN_LOG 512 /* the end of what the program printed */
#endif

/* The two functions that a port supplies. */
void ctrun_uart_put(unsigned octet);
int ctrun_uart_get(int wait); /* -1 if none has come. With `wait` it may sleep until one does */

struct ctrun_board {
    /* What identifies the firmware: all of its image, or its ELF build-id note. */
    const void *image;
    unsigned long image_size;
    /* Starts the firmware afresh, with its static data as at power-on. Does not return. */
    void (*restart)(void);
    /* Not 0 if the chip says that a watchdog or a lock-up caused this start. */
    int reset_by_fault;
};

/* Waits for the host to start a case, and returns argc. Call it before main(). */
int ctrun_start(const struct ctrun_board *board, char ***argv);

/* Ends the case. A fault handler passes CTRUN_CRASHED. Does not return. */
void ctrun_exit(int status);
enum { CTRUN_ABORTED = 128 + 6, CTRUN_CRASHED = 128 + 11 };

/* Call this from a timer interrupt, 10 to 1000 times a second. It is optional, but without it
 * nobody can tell a program that hangs from a cable that fell out. */
void ctrun_tick(unsigned milliseconds);

/* Optional: a port that calls ctrun_measure() before ctrun_start() gives each case's cost. */
struct ctrun_meter {
    /* Counts the processor's cycles, and wraps around at 2^32. ctrun_tick() calls it too. Without
     * ctrun_tick(), the program must use a file at least once in 2^32 cycles. May be NULL. */
    unsigned long (*cycles)(void);
    unsigned long clock_hz;
    /* Called when the program has ended. They return the most octets that were in use: of the
     * stack, and of all RAM. Each may be NULL, or return 0 if it cannot tell. */
    unsigned long (*stack_peak)(void);
    unsigned long (*memory_peak)(void);
    /* Not 0 if an emulator or a simulator runs the firmware. */
    int emulated;
};
void ctrun_measure(const struct ctrun_meter *meter);

/* As their POSIX namesakes, with files numbered from 0. Each returns -1 on an error. */
enum { CTRUN_READ = 1, CTRUN_WRITE = 2, CTRUN_CREATE = 4, CTRUN_TRUNCATE = 8, CTRUN_APPEND = 16 };
enum { CTRUN_FROM_START, CTRUN_FROM_HERE, CTRUN_FROM_END };
int ctrun_open(const char *name, unsigned flags);
long ctrun_read(int file, void *data, unsigned long size);
long ctrun_write(int file, const void *data, unsigned long size);
long ctrun_seek(int file, long offset, int whence);
int ctrun_close(int file);

/* For stdout and stderr. It costs no traffic unless the case goes wrong. */
void ctrun_log(const void *text, unsigned long size);

#endif
