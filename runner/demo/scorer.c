/* The demo's scorer, which is not P.863: it maps segmental SNR onto a scale of 1 to 5.
 * It reads the 48 kHz, 16-bit mono WAV files that ctrun gives to any scorer. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>

enum { WAV_HEADER = 44, FRAME = 960, BEST_DB = 30 };
enum { DELAY = FRAME }; /* of the demo codec */

static double segmental_snr(FILE *reference, FILE *degraded, int delay)
{
    int16_t a[FRAME], b[FRAME];
    double sum = 0;
    int frames = 0;
    fseek(reference, WAV_HEADER, SEEK_SET);
    fseek(degraded, WAV_HEADER + 2 * delay, SEEK_SET);
    while (fread(a, sizeof a, 1, reference) && fread(b, sizeof b, 1, degraded)) {
        double signal = 0, error = 1;
        for (int n = 0; n < FRAME; n++) {
            signal += (double)a[n] * a[n];
            error += (double)(a[n] - b[n]) * (a[n] - b[n]);
        }
        if (signal > 100.0 * FRAME) {
            sum += fmin(fmax(10 * log10(signal / error), 0), BEST_DB);
            frames++;
        }
    }
    return sum / frames;
}

int main(int argc, char **argv)
{
    FILE *reference = argc == 3 ? fopen(argv[1], "rb") : NULL;
    FILE *degraded = reference ? fopen(argv[2], "rb") : NULL;
    if (!degraded) {
        fprintf(stderr, "usage: demo_scorer reference.wav degraded.wav\n");
        return 2;
    }
    double snr = fmax(segmental_snr(reference, degraded, 0), segmental_snr(reference, degraded, DELAY));
    printf("demo score (not P.863): %.4f\n", 1 + 4 * snr / BEST_DB);
    return 0;
}
