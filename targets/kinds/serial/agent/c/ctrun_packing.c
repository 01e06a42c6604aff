/* Shorter forms of a file's content: G.192 as plain bits, and the bit planes of 16-bit words. */
#include "ctrun_internal.h"

enum { G192_ZERO = 0x7F, G192_ONE = 0x81, SYNC_GOOD = 0x21, SYNC_BAD = 0x20, SYNC_HIGH = 0x6B };
enum { SHORTEST_RUN = 8 }; /* of words; a shorter one would not pay for its tokens */

int ctrun_unpack(struct ctrun_unpacker *at, const octet *packed, unsigned size)
{
    while (at->token + 2 <= size) {
        unsigned token = (unsigned)ctrun_load(packed + at->token, 2);
        unsigned kind = token >> 14, count = token & 0x3FFF, index = at->done;
        unsigned stored = kind == CTRUN_LITERAL ? count : (count + 7) / 8;
        const octet *body = packed + at->token + 2;
        if (stored > size - at->token - 2)
            break;
        at->done++;
        if (kind == CTRUN_GOOD_FRAME || kind == CTRUN_BAD_FRAME) {
            if (index < 2)
                return index ? SYNC_HIGH : kind == CTRUN_GOOD_FRAME ? SYNC_GOOD : SYNC_BAD;
            if (index < 4)
                return (int)(index == 2 ? count & 0xFF : count >> 8);
            index -= 4;
        }
        if (kind == CTRUN_LITERAL && index < count)
            return body[index];
        if (kind != CTRUN_LITERAL && index / 2 < count)
            return index & 1 ? 0 : body[index / 16] >> (index / 2 & 7) & 1 ? G192_ONE : G192_ZERO;
        at->token += 2 + stored;
        at->done = 0;
    }
    return -1;
}

static void put_token(unsigned kind, unsigned count)
{
    ctrun_frame_put_octet(count);
    ctrun_frame_put_octet(kind << 6 | count >> 8);
}

static void put_plane(const octet *data, unsigned words, unsigned plane)
{
    for (unsigned word = 0, bits = 0; word < words; word++) {
        bits |= (data[2 * word + plane / 8] >> (plane & 7) & 1u) << (word & 7);
        if ((word & 7) == 7 || word + 1 == words) {
            ctrun_frame_put_octet(bits);
            bits = 0;
        }
    }
}

void ctrun_put_planes(const octet *data, unsigned size, unsigned first, unsigned count)
{
    for (unsigned plane = first; plane < first + count && plane < 16; plane++)
        put_plane(data, size / 2, plane);
}

static unsigned run_at(const octet *data, unsigned size)
{
    unsigned words = 0;
    for (; words < size / 2 && !data[1] && (*data == G192_ZERO || *data == G192_ONE); data += 2)
        words++;
    return words >= SHORTEST_RUN ? words : 0;
}

void ctrun_put_packed(const octet *data, unsigned size)
{
    while (size) {
        unsigned words = run_at(data, size), taken = 2 * words;
        if (words) {
            put_token(CTRUN_BITS, words);
            put_plane(data, words, 7); /* the one bit that is set for a one, and not for a zero */
        } else {
            while (taken < size && !run_at(data + taken, size - taken))
                taken++;
            put_token(CTRUN_LITERAL, taken);
            ctrun_frame_put(data, taken);
        }
        data += taken, size -= taken;
    }
}
