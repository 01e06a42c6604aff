/* SHA-256 (FIPS 180-4), for any width of int and long. */
#include "ctrun_internal.h"

#define LOW32(value) ((value) & 0xFFFFFFFFul)
#define ROTATE(value, bits) ((value) >> (bits) | (value) << (32 - (bits)))

static const u32 initial[8] = {
    0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};

static const u32 constants[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

static void compress(struct ctrun_sha256 *hash)
{
    u32 schedule[16], v[8];
    for (unsigned i = 0; i < 8; i++)
        v[i] = hash->state[i];
    for (unsigned i = 0; i < 64; i++) {
        u32 word = 0;
        if (i < 16) {
            for (unsigned k = 0; k < 4; k++)
                word = word << 8 | hash->block[4 * i + k];
        } else {
            u32 older = schedule[(i - 15) & 15], newer = schedule[(i - 2) & 15];
            word = schedule[i & 15] + schedule[(i - 7) & 15];
            word += ROTATE(older, 7) ^ ROTATE(older, 18) ^ older >> 3;
            word += ROTATE(newer, 17) ^ ROTATE(newer, 19) ^ newer >> 10;
        }
        schedule[i & 15] = LOW32(word);
        u32 a = v[0], e = v[4];
        u32 first = v[7] + (ROTATE(e, 6) ^ ROTATE(e, 11) ^ ROTATE(e, 25)) +
                    ((e & v[5]) ^ (~e & v[6])) + constants[i] + word;
        u32 second = (ROTATE(a, 2) ^ ROTATE(a, 13) ^ ROTATE(a, 22)) +
                     ((a & v[1]) ^ (a & v[2]) ^ (v[1] & v[2]));
        v[7] = v[6], v[6] = v[5], v[5] = e, v[4] = LOW32(v[3] + first);
        v[3] = v[2], v[2] = v[1], v[1] = a, v[0] = LOW32(first + second);
    }
    for (unsigned i = 0; i < 8; i++)
        hash->state[i] = LOW32(hash->state[i] + v[i]);
}

void ctrun_sha256_start(struct ctrun_sha256 *hash)
{
    for (unsigned i = 0; i < 8; i++)
        hash->state[i] = initial[i];
    hash->size = 0;
}

void ctrun_sha256_add(struct ctrun_sha256 *hash, const octet *data, u32 size)
{
    while (size--) {
        hash->block[hash->size++ & 63] = *data++ & 0xFF;
        if (!(hash->size & 63))
            compress(hash);
    }
}

/* The first `size` octets of the digest so far. More can be added afterwards. */
void ctrun_sha256_peek(const struct ctrun_sha256 *hash, octet *digest, unsigned size)
{
    struct ctrun_sha256 copy = *hash;
    octet next = 0x80;
    do {
        ctrun_sha256_add(&copy, &next, 1);
        next = 0;
    } while ((copy.size & 63) != 56);
    for (unsigned i = 0; i < 8; i++) {
        u32 half = i < 4 ? hash->size >> 29 : hash->size << 3;
        next = (octet)(half >> (24 - 8 * (i & 3)) & 0xFF);
        ctrun_sha256_add(&copy, &next, 1);
    }
    for (unsigned i = 0; i < size; i++)
        digest[i] = (octet)(copy.state[i / 4] >> (24 - 8 * (i & 3)) & 0xFF);
}
