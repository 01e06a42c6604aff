/* The demo encoder. Not EVS. */
#include "codec.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SILENCE_PEAK = 16, LARGEST_VALUE = (1 << (VALUE_BITS - 1)) - 1 };

static void put(Frame *frame, int *position, unsigned value, int width)
{
    while (width--)
        frame->bits[(*position)++] = (value >> width) & 1 ? G192_ONE : G192_ZERO;
}

static void encode_band(const float *windowed, int size, int band, Frame *frame, int *position)
{
    float spectrum[BAND_BINS], peak = 0;
    int scale = 0;
    for (int k = 0; k < BAND_BINS; k++) {
        const float *row = basis(band * BAND_BINS + k, size);
        float sum = 0;
        for (int n = 0; n < 2 * size; n++)
            sum += windowed[n] * row[n];
        spectrum[k] = sum * 2 / size;
        peak = fmaxf(peak, fabsf(spectrum[k]));
    }
    while (scale < (1 << SCALE_BITS) - 1 && peak > step_size(scale) * LARGEST_VALUE)
        scale++;
#ifdef SEEDED_BUG /* off by one, so the largest value wraps around */
    scale -= scale > 0;
#endif
    put(frame, position, scale, SCALE_BITS);
    for (int k = 0; k < BAND_BINS; k++)
        put(frame, position, (unsigned)lrintf(spectrum[k] / step_size(scale)), VALUE_BITS);
}

static void encode(const int16_t *samples, int size, int bands, Frame *frame)
{
    static float windowed[2 * MAX_SAMPLES];
    int position = 0;
    for (int n = 0; n < 2 * size; n++)
        windowed[n] = samples[n] * window(n, size);
    for (int band = 0; band < band_count(frame->length, size) && band < bands; band++)
        encode_band(windowed, size, band, frame, &position);
    while (position < frame->length)
        frame->bits[position++] = G192_ZERO;
}

static int is_silent(const int16_t *samples, int count)
{
    while (count--)
        if (abs(samples[count]) > SILENCE_PEAK)
            return 0;
    return 1;
}

static int32_t next_rate(FILE *rates)
{
    int32_t rate = 0;
    if (fread(&rate, sizeof rate, 1, rates) != 1) {
        rewind(rates);
        if (fread(&rate, sizeof rate, 1, rates) != 1)
            fail("empty", "the rate file");
    }
    return rate;
}

int main(int argc, char **argv)
{
    static int16_t samples[2 * MAX_SAMPLES];
    static Frame frame = {G192_GOOD, 0, {0}};
    int dtx = 0, bands = MAX_SAMPLES, silent_frames = 0;
    if (argc < 5)
        fail("usage", "[-q] [-dtx] [-max_band NB|WB|SWB|FB] RATE|FILE kHz in out");
    for (int i = 1; i < argc - 4; i++) {
        if (is_option(argv[i], "-dtx"))
            dtx = 1;
        else if (is_option(argv[i], "-max_band"))
            bands = is_option(argv[++i], "nb") ? 160 / BAND_BINS : MAX_SAMPLES;
        else if (!is_option(argv[i], "-q"))
            fail("unknown option", argv[i]);
    }
    int32_t rate = atoi(argv[argc - 4]);
    int size = frame_size(argv[argc - 3]);
    FILE *rates = rate ? NULL : open_file(argv[argc - 4], "rb");
    FILE *in = open_file(argv[argc - 2], "rb"), *out = open_file(argv[argc - 1], "wb");

    while (fread(samples + size, sizeof *samples, size, in)) {
        rate = rates ? next_rate(rates) : rate;
        if (rate / 50 < BAND_BITS || rate / 50 > MAX_BITS)
            fail("not a bit rate", argv[argc - 4]);
        silent_frames = dtx && is_silent(samples, 2 * size) ? silent_frames + 1 : 0;
        frame.length = !silent_frames ? rate / 50 : silent_frames % 8 == 1 ? SID_BITS : 0;
        encode(samples, size, bands, &frame);
        fwrite(&frame, sizeof(uint16_t), 2 + frame.length, out);
        memcpy(samples, samples + size, size * sizeof *samples);
        memset(samples + size, 0, size * sizeof *samples);
    }
    fclose(out); /* like EVS, it does not notice a full disk */
    return 0;
}
