/* What the agent's own files share. A port needs none of it. */
#ifndef CTRUN_INTERNAL_H
#define CTRUN_INTERNAL_H

#include "ctrun_agent.h"

typedef unsigned char octet;
typedef unsigned long u32; /* may be wider */

struct ctrun_sha256 {
    u32 state[8], size;
    octet block[64];
};
void ctrun_sha256_start(struct ctrun_sha256 *hash);
void ctrun_sha256_add(struct ctrun_sha256 *hash, const octet *data, u32 size);
void ctrun_sha256_peek(const struct ctrun_sha256 *hash, octet *digest, unsigned size);

enum { CTRUN_HEADER = 8 };
struct ctrun_header {
    unsigned kind, sequence, poll;
    u32 run;
};
void ctrun_frame_begin(const struct ctrun_header *header);
void ctrun_frame_put(const octet *data, unsigned size);
void ctrun_frame_put_octet(unsigned value);
void ctrun_frame_end(void);
/* Waits for an intact frame that fits, and returns the size of its payload. */
unsigned ctrun_frame_receive(struct ctrun_header *header, octet *payload, unsigned capacity);

/* The packing of G.192. A token is 16 bits: its kind, and a count in the low 14. */
enum { CTRUN_LITERAL, CTRUN_GOOD_FRAME, CTRUN_BAD_FRAME, CTRUN_BITS };
struct ctrun_unpacker {
    unsigned token, done; /* where the token starts, and how many octets it has given */
};
int ctrun_unpack(struct ctrun_unpacker *at, const octet *packed, unsigned size); /* -1 at the end */
void ctrun_put_packed(const octet *data, unsigned size);
void ctrun_put_planes(const octet *data, unsigned size, unsigned first, unsigned count);

/* Sends a request until the host answers it. Meanwhile the host may fetch parts of `offered`. */
struct ctrun_request {
    unsigned kind;
    octet *fields; /* with room for `check_size` more */
    unsigned size, check_size;
    const octet *offered;
    unsigned offered_size;
};
unsigned ctrun_ask(const struct ctrun_request *request, octet *answer, unsigned capacity);
enum { CTRUN_LEAST_CAPACITY = 8 };

void ctrun_flush_all(void);

/* The cycles between these two calls are the agent's, and not the program's. They may nest. */
void ctrun_pause_meter(void);
void ctrun_resume_meter(void);

static inline u32 ctrun_load(const octet *from, unsigned size)
{
    u32 value = 0;
    while (size--)
        value = value << 8 | (from[size] & 0xFF);
    return value;
}

static inline void ctrun_store(octet *to, u32 value, unsigned size)
{
    for (; size--; value >>= 8)
        *to++ = (octet)(value & 0xFF);
}

#endif
