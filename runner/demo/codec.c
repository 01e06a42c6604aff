/* What the demo encoder and decoder share. Not EVS. */
#include "codec.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#define PI 3.14159265358979323846

/* Each ROUNDING is the same mathematics in another order or precision, as compilers choose them.
 * Naming them lets one compiler stand in for several. */
static float cosine(int bin, int n, int size)
{
    float frequency = (float)(PI / size) * (bin + 0.5f);
    /* Four whole periods more change nothing in theory, and make rounding reach the output. */
    float offset = 0.5f + size / 2 + 16 * size;
#if ROUNDING == 1 /* distributed, as by -ffast-math */
    return cosf(frequency * n + frequency * offset);
#elif ROUNDING == 2 /* excess precision, as on x87 */
    return (float)cos((double)frequency * (n + offset));
#elif ROUNDING == 3 /* reassociated */
    (void)frequency;
    return cosf((float)(PI / size) * (n + offset) * (bin + 0.5f));
#elif ROUNDING == 4 /* fused multiply-add */
    return cosf(fmaf(frequency, (float)n, frequency * offset));
#elif ROUNDING == 5 /* a table of 16-bit integers, as in a fixed-point codec */
    return rintf(32767 * cosf(frequency * (n + offset))) / 32767;
#else
    return cosf(frequency * (n + offset));
#endif
}

const float *basis(int bin, int size)
{
    static float *rows[MAX_SAMPLES];
    if (!rows[bin]) {
        if (!(rows[bin] = malloc(2 * size * sizeof(float))))
            fail("out of memory", "the basis");
        for (int n = 0; n < 2 * size; n++)
            rows[bin][n] = cosine(bin, n, size);
    }
    return rows[bin];
}

float window(int n, int size) { return sinf((float)(PI / 2 / size) * (n + 0.5f)); }

float step_size(int scale) { return ldexpf(1.0f + (scale % 4) / 4.0f, scale / 4 - 7); }

int band_count(int bits, int size)
{
    return bits / BAND_BITS < size / BAND_BINS ? bits / BAND_BITS : size / BAND_BINS;
}

int is_option(const char *argument, const char *lower_case_name)
{
    while (*argument && tolower((unsigned char)*argument) == *lower_case_name)
        argument++, lower_case_name++;
    return !*argument && !*lower_case_name;
}

int frame_size(const char *khz)
{
    int rate = atoi(khz);
    if (rate != 8 && rate != 16 && rate != 32 && rate != 48)
        fail("not a sampling rate", khz);
    return rate * 20;
}

FILE *open_file(const char *name, const char *mode)
{
    FILE *file = fopen(name, mode);
    if (!file)
        fail("cannot open", name);
    return file;
}

void fail(const char *problem, const char *subject)
{
    fprintf(stderr, "demo codec (not EVS): %s: %s\n", problem, subject);
    exit(255);
}
