/* An example, not a real AIM: the Synthesis Transform in C, for a board that has no Python.
 * usage: synthesis_transform DENOISED.npy SPEECH.wav CONVENTION.json
 * It takes complex64 on a little-endian machine, and a block size that is a power of two. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PI 3.14159265358979323846

static void inverse_fft(double *re, double *im, int size)
{
    for (int i = 1, j = 0; i < size; i++) {
        int bit = size >> 1;
        for (; j & bit; bit >>= 1)
            j ^= bit;
        j |= bit;
        if (i < j) {
            double r = re[i], m = im[i];
            re[i] = re[j], im[i] = im[j], re[j] = r, im[j] = m;
        }
    }
    for (int half = 1; half < size; half *= 2)
        for (int k = 0; k < half; k++) {
            double c = cos(PI * k / half), s = sin(PI * k / half);
            for (int i = k, j = k + half; j < size; i += 2 * half, j += 2 * half) {
                double r = re[j] * c - im[j] * s, m = re[j] * s + im[j] * c;
                re[j] = re[i] - r, im[j] = im[i] - m, re[i] += r, im[i] += m;
            }
        }
}

/* What follows `key` in the next `length` bytes of a file. */
static const char *value_of(const char *key, FILE *file, size_t length)
{
    static char text[512];
    text[fread(text, 1, length < sizeof text ? length : sizeof text - 1, file)] = 0;
    return strstr(text, key) ? strstr(text, key) + strlen(key) : "";
}

int main(int argc, char **argv)
{
    FILE *in = argc == 4 ? fopen(argv[1], "rb") : NULL, *out = in ? fopen(argv[2], "wb") : NULL;
    FILE *convention = out ? fopen(argv[3], "rb") : NULL;
    uint8_t start[10];
    int blocks, channels, bins;
    if (!convention || !fread(start, sizeof start, 1, in))
        return 2;
    uint32_t rate = atoi(value_of("\"SamplingRate\":", convention, 500));
    if (sscanf(value_of("'shape':", in, start[8]), " (%d, %d, %d", &blocks, &channels, &bins) != 3)
        return 2;

    int hop = bins - 1, size = 2 * hop;
    uint32_t frame = 4 * channels, bytes = (blocks - 1) * hop * frame;
    uint32_t form[] = {16, 3 | channels << 16, rate, rate * frame, frame | 32 << 16}, riff = bytes + 36;
    fputs("RIFF", out), fwrite(&riff, 4, 1, out), fputs("WAVEfmt ", out);
    fwrite(form, sizeof form, 1, out), fputs("data", out), fwrite(&bytes, 4, 1, out);

    double *re = calloc(size, sizeof *re), *im = calloc(size, sizeof *im);
    float *spectrum = calloc(2 * bins, 4), *done = calloc(hop, frame), *rest = calloc(hop, frame);
    for (int block = 0; block < blocks; block++) {
        for (int c = 0; c < channels; c++) {
            if (!fread(spectrum, 8 * bins, 1, in))
                return 2;
            for (int k = 0; k < size; k++) {
                int bin = k < bins ? k : size - k;
                re[k] = spectrum[2 * bin], im[k] = (k < bins ? 1 : -1) * spectrum[2 * bin + 1];
            }
            inverse_fft(re, im, size);
            for (int n = 0; n < hop; n++) {
                done[n * channels + c] = rest[n * channels + c] + re[n] / size * sin(PI * n / size);
                rest[n * channels + c] = re[hop + n] / size * cos(PI * n / size);
            }
        }
        if (block)
            fwrite(done, frame, hop, out);
    }
    return fclose(out) != 0;
}
