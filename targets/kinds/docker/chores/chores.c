/* ctrun-chores take SIZE       as head -c SIZE, but it fails if the input ends early
 * ctrun-chores -c SIZE         as tail -c SIZE
 * ctrun-chores remove FILE...  as rm -f FILE...
 * ctrun-chores digest          as sha256sum; it fails if the processor has no SHA instructions
 *
 * For Linux on x86_64. It uses no C library, whose start would cost more than each of these jobs.
 * After a change, run build.sh. */

#include <cpuid.h>
#include <immintrin.h>

enum { READ = 0, WRITE = 1, EXIT = 60, FCNTL = 72, UNLINK = 87 };
enum { ENOENT = 2, F_SETPIPE_SZ = 1031, PIPE_SIZE = 1 << 20, BUFFER_SIZE = 1 << 16, BLOCK = 64 };

__asm__(".text; .globl _start; _start: mov %rsp, %rdi; call start;"
        "call_kernel: mov %rcx, %rax; syscall; ret");
long call_kernel(long first, long second, long third, long number);
#define CALL(number, a, b, c) call_kernel((long)(a), (long)(b), (long)(c), number)

static const unsigned ROUND_CONSTANTS[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
};

static void require(int holds)
{
    if (!holds)
        CALL(EXIT, 1, 0, 0);
}

/* Returns fewer than `size` bytes only at the end of the input. */
static long fill(char *buffer, long size)
{
    long filled = 0, came = 1;
    for (; came && filled < size; filled += came)
        require((came = CALL(READ, 0, buffer + filled, size - filled)) >= 0);
    return filled;
}

static void emit(const char *bytes, long size)
{
    for (long written; size; bytes += written, size -= written)
        require((written = CALL(WRITE, 1, bytes, size)) > 0);
}

static void take(char *buffer, long left)
{
    CALL(FCNTL, 0, F_SETPIPE_SZ, PIPE_SIZE); /* so that the engine waits for us less often */
    for (long size; left; left -= size) {
        size = left < BUFFER_SIZE ? left : BUFFER_SIZE;
        require(fill(buffer, size) == size);
        emit(buffer, size);
    }
}

static void tail(char *buffer, long size)
{
    long held = 0;
    require(size < BUFFER_SIZE);
    while ((held += fill(buffer + held, BUFFER_SIZE - held)) == BUFFER_SIZE)
        for (held = 0; held < size; held++)
            buffer[held] = buffer[BUFFER_SIZE - size + held];
    emit(buffer + (held > size ? held - size : 0), held > size ? size : held);
}

/* The instructions keep SHA-256's eight words as ABEF and CDGH. */
__attribute__((target("sha,ssse3")))
static void compress(__m128i state[2], const char *block)
{
    const __m128i big_endian = _mm_set_epi64x(0x0c0d0e0f08090a0b, 0x0405060700010203);
    __m128i abef = state[0], cdgh = state[1], words[4];
#pragma GCC unroll 16
    for (int group = 0; group < 16; group++) {
        __m128i *next = &words[group % 4];
        if (group < 4) {
            *next = _mm_shuffle_epi8(_mm_loadu_si128((const __m128i *)block + group), big_endian);
        } else {
            __m128i last = words[(group + 3) % 4];
            __m128i sum = _mm_add_epi32(_mm_sha256msg1_epu32(*next, words[(group + 1) % 4]),
                                        _mm_alignr_epi8(last, words[(group + 2) % 4], 4));
            *next = _mm_sha256msg2_epu32(sum, last);
        }
        __m128i constants = _mm_loadu_si128((const __m128i *)ROUND_CONSTANTS + group);
        __m128i in = _mm_add_epi32(*next, constants);
        cdgh = _mm_sha256rnds2_epu32(cdgh, abef, in);
        abef = _mm_sha256rnds2_epu32(abef, cdgh, _mm_shuffle_epi32(in, 0x0E));
    }
    state[0] = _mm_add_epi32(state[0], abef);
    state[1] = _mm_add_epi32(state[1], cdgh);
}

/* `buffer` has room for the padding after BUFFER_SIZE bytes. */
static void digest(char *buffer)
{
    unsigned a, features, c, d;
    require(__get_cpuid_count(7, 0, &a, &features, &c, &d) && features & bit_SHA);
    union {
        __m128i halves[2];
        unsigned words[8];
    } state = {.words = {0x9b05688c, 0x510e527f, 0xbb67ae85, 0x6a09e667,   /* F E B A */
                         0x5be0cd19, 0x1f83d9ab, 0xa54ff53a, 0x3c6ef372}}; /* H G D C */
    unsigned long bits = 0;
    for (int is_last = 0; !is_last;) {
        long size = fill(buffer, BUFFER_SIZE);
        bits += 8 * (unsigned long)size;
        if ((is_last = size < BUFFER_SIZE)) {
            buffer[size++] = (char)0x80;
            while (size % BLOCK != BLOCK - 8)
                buffer[size++] = 0;
            for (int shift = 56; shift >= 0; shift -= 8)
                buffer[size++] = (char)(bits >> shift);
        }
        for (long at = 0; at < size; at += BLOCK)
            compress(state.halves, buffer + at);
    }
    for (int digit = 0; digit < 64; digit++) {
        unsigned word = state.words["32761054"[digit / 8] - '0'];
        buffer[digit] = "0123456789abcdef"[word >> (28 - digit % 8 * 4) & 15];
    }
    emit(buffer, 64);
    emit("  -\n", 4);
}

static long number_in(const char *digits)
{
    long number = 0;
    require(digits != 0);
    while (*digits)
        number = 10 * number + (*digits++ - '0');
    return number;
}

/* `stack` holds argc, the arguments and a null pointer. */
void start(long *stack)
{
    char **arguments = (char **)stack + 1, buffer[BUFFER_SIZE + BLOCK];
    switch (stack[0] > 1 ? arguments[1][0] : 0) {
    case 't':
        take(buffer, number_in(arguments[2]));
        break;
    case '-':
        tail(buffer, number_in(arguments[2]));
        break;
    case 'r':
        for (char **file = arguments + 2; *file; file++) {
            long error = -CALL(UNLINK, *file, 0, 0);
            require(!error || error == ENOENT);
        }
        break;
    case 'd':
        digest(buffer);
        break;
    default:
        require(0);
    }
    CALL(EXIT, 0, 0, 0);
}
