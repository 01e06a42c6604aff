/* The demo decoder. Not EVS. */
#include "codec.h"

#include <math.h>
#include <string.h>

enum { FRAME_MS = 20, PLAYOUT_DELAY_MS = 60, LONGEST_WAIT_MS = 1000 };

#ifdef SEEDED_BUG /* an integer division, so a lost frame is muted and not faded */
#define FADE (3 / 4)
#else
#define FADE 0.75f
#endif

static int take(const Frame *frame, int *position, int width)
{
    int value = 0;
    while (width--)
        value = value << 1 | (frame->bits[(*position)++] == G192_ONE);
    return value;
}

static void update_spectrum(const Frame *frame, int size, float *spectrum)
{
    int position = 0, lost = frame->sync == G192_LOST;
    for (int k = 0; k < size; k++)
        spectrum[k] = lost ? spectrum[k] * FADE : 0;
    for (int band = 0; !lost && band < band_count(frame->length, size); band++) {
        float step = step_size(take(frame, &position, SCALE_BITS));
        for (int k = 0; k < BAND_BINS; k++)
            spectrum[band * BAND_BINS + k] = (int8_t)take(frame, &position, VALUE_BITS) * step;
    }
}

static void decode(const Frame *frame, int size, FILE *out)
{
    static float spectrum[MAX_SAMPLES], overlap[MAX_SAMPLES], sum[2 * MAX_SAMPLES];
    static int16_t samples[MAX_SAMPLES];
    update_spectrum(frame, size, spectrum);
    memset(sum, 0, sizeof sum);
    for (int k = 0; k < size; k++) {
        const float *row = spectrum[k] != 0 ? basis(k, size) : NULL;
        for (int n = 0; row && n < 2 * size; n++)
            sum[n] += spectrum[k] * row[n];
    }
    for (int n = 0; n < size; n++) {
        float sample = overlap[n] + sum[n] * window(n, size);
        samples[n] = (int16_t)lrintf(fmaxf(-32768, fminf(32767, sample)));
        overlap[n] = sum[size + n] * window(size + n, size);
    }
    fwrite(samples, sizeof *samples, size, out);
}

static int read_frame(FILE *in, Frame *frame)
{
    if (fread(frame, sizeof(uint16_t), 2, in) != 2)
        return 0;
    if ((frame->sync != G192_GOOD && frame->sync != G192_LOST) || frame->length > MAX_BITS)
        fail("not G.192", "the input");
    return fread(frame->bits, sizeof(uint16_t), frame->length, in) == frame->length;
}

/* A fixed jitter buffer: a packet that comes late, far too early or out of order, is a lost frame.
 * As in EVS, its timestamp places a packet, and counts milliseconds. */
static void decode_packets(FILE *in, int size, FILE *out, FILE *trace)
{
    static Frame frame, lost = {G192_LOST, 0, {0}};
    uint8_t header[20]; /* size, arrival time, 22; then RTP's sequence number, timestamp, source */
    long next = 0;
    if (trace)
        fprintf(trace, "#rtpSeqNo;rcvTime;playTime\n");
    while (fread(header, sizeof header, 1, in) && read_frame(in, &frame)) {
        int32_t arrival; /* as in EVS, in the machine's byte order */
        memcpy(&arrival, header + 4, sizeof arrival);
        long sequence = header[10] << 8 | header[11];
        long timestamp = (long)header[13] << 16 | header[14] << 8 | header[15];
        long index = timestamp / FRAME_MS, due = timestamp + PLAYOUT_DELAY_MS;
        if (index < next || arrival > due || due - arrival > LONGEST_WAIT_MS)
            continue;
        for (; next <= index; next++)
            decode(next == index ? &frame : &lost, size, out);
        if (trace)
            fprintf(trace, "%ld;%ld;%ld\n", sequence, (long)arrival, due);
    }
}

int main(int argc, char **argv)
{
    static Frame frame;
    FILE *trace = NULL;
    int voip = 0;
    if (argc < 4)
        fail("usage", "[-q] [-VOIP] [-Tracefile FILE] kHz in out");
    for (int i = 1; i < argc - 3; i++) {
        if (is_option(argv[i], "-voip"))
            voip = 1;
        else if (is_option(argv[i], "-tracefile"))
            trace = open_file(argv[++i], "w");
        else if (!is_option(argv[i], "-q"))
            fail("unknown option", argv[i]);
    }
    int size = frame_size(argv[argc - 3]);
    FILE *in = open_file(argv[argc - 2], "rb"), *out = open_file(argv[argc - 1], "wb");
    if (voip)
        decode_packets(in, size, out, trace);
    else
        while (read_frame(in, &frame))
            decode(&frame, size, out);
    if (trace)
        fclose(trace);
    fclose(out); /* like EVS, it does not notice a full disk */
    return 0;
}
