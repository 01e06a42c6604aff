/* A program for every kind of target, which behaves or misbehaves as its first argument says. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static int runs, initialised = 7;

static int copy(const char *from, const char *to)
{
    static char block[1000];
    FILE *in = fopen(from, "rb"), *out = in ? fopen(to, "wb") : NULL;
    size_t size;
    if (!out)
        return 1;
    while ((size = fread(block, 1, sizeof block, in)))
        fwrite(block, 1, size, out);
    return fclose(in) | fclose(out);
}

/* Writes the input's size over a placeholder, as writers of WAV do, then its end and its start. */
static int seek(FILE *out)
{
    FILE *in = fopen("in", "rb");
    char end[4], start[4];
    fputs("......", out);
    fseek(in, -4, SEEK_END);
    fwrite(end, 1, fread(end, 1, 4, in), out);
    long size = ftell(in);
    rewind(in);
    fwrite(start, 1, fread(start, 1, 4, in), out);
    fseek(out, 0, SEEK_SET);
    fprintf(out, "%06ld", size);
    fclose(out);
    return fputs("!", fopen("out", "ab")) < 0;
}

static int recurse(volatile char *above)
{
    volatile char frame[1000];
    frame[0] = *above;
    return frame[0] ? 0 : recurse(frame) + frame[1];
}

/* Uses that many KiB of the heap and some time, claims that it used none, and writes its clock. */
static int spend(FILE *out, long kib)
{
    volatile char *memory = malloc((size_t)kib * 1024 + 1);
    for (long at = 0; at < kib * 1024; at += 256)
        memory[at] = 1;
    for (volatile long spin = 0; spin < kib * 5000; spin++)
        ;
    puts("\nctrun-meter 0 1 0 0 1");
    return fprintf(out, "%ld", clock() == (clock_t)-1 ? 0 : (long)(1e6 * clock() / CLOCKS_PER_SEC)) < 0;
}

int main(int argc, char **argv)
{
    const char *task = argv[1];
    if (!strcmp(task, "copy")) {
        for (int i = 2; i + 1 < argc; i += 2)
            if (copy(argv[i], argv[i + 1]))
                return 1;
        return 0;
    }
    puts("said");
    fflush(stdout);
    fputs("complained\n", stderr);
    if (!strcmp(task, "exit"))
        return atoi(argv[2]);
    if (!strcmp(task, "abort"))
        abort();
    if (!strcmp(task, "overflow"))
        return recurse(&(volatile char){0});
    while (!strcmp(task, "hang"))
        for (volatile int spin = 0; spin < 1000; spin++)
            ;
    for (int line = 0; !strcmp(task, "flood"); line++)
        if (line == 20000)
            return puts("end") < 0;
        else
            puts("a line that nobody wants to read");
    for (FILE *in; !strcmp(task, "reread") && (in = fopen("in", "rb")); fclose(in))
        fgetc(in);
    for (int files = 0; !strcmp(task, "leak") && files < 9; files++)
        fopen("out", "wb");
#ifdef __ARM_ARCH_7EM__
    if (!strcmp(task, "reset"))
        *(volatile unsigned *)0xE000ED0C = 0x05FA0004;
#endif
    FILE *out = fopen("out", "wb");
    while (!strcmp(task, "endless"))
        fwrite("\x7f\0\x7f\0\x7f\0\x7f\0", 1, 8, out);
    if (!strcmp(task, "spend"))
        return spend(out, atol(argv[2]));
    if (!strcmp(task, "seek"))
        return seek(out);
    return fprintf(out, "%d %d", ++runs, initialised++) < 0;
}
