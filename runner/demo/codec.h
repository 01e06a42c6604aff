/* ctrun's demo codec. THIS IS NOT EVS. It is a toy transform codec that borrows EVS's command
 * line and G.192 framing, so that ctrun can be tried and tested without 3GPP's code. */
#ifndef DEMO_CODEC_H
#define DEMO_CODEC_H

#include <stdint.h>
#include <stdio.h>

enum {
    MAX_SAMPLES = 960, /* 20 ms at 48 kHz */
    MAX_BITS = 2560,   /* 20 ms at 128 kbit/s */
    SID_BITS = 48,
    BAND_BINS = 8,     /* of 25 Hz each */
    SCALE_BITS = 6,
    VALUE_BITS = 8,
    BAND_BITS = SCALE_BITS + BAND_BINS * VALUE_BITS,
    G192_GOOD = 0x6B21,
    G192_LOST = 0x6B20,
    G192_ZERO = 0x007F,
    G192_ONE = 0x0081
};

typedef struct {
    uint16_t sync, length, bits[MAX_BITS];
} Frame;

/* The MDCT's basis function for a bin, over a window of 2 * size samples. */
const float *basis(int bin, int size);
float window(int n, int size);
float step_size(int scale);
int band_count(int bits, int size);

int is_option(const char *argument, const char *lower_case_name);
int frame_size(const char *khz);
FILE *open_file(const char *name, const char *mode);
void fail(const char *problem, const char *subject);

#endif
