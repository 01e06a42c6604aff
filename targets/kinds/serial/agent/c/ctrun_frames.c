/* Frames on the UART: a header, a payload and their CRC-32, escaped, between two flags. */
#include "ctrun_internal.h"

enum { FLAG = 0x7E, ESCAPE = 0x7D, FLIP = 0x20, CRC_SIZE = 4 };
#define CRC_START 0xFFFFFFFFul

static u32 sent_crc;

static u32 crc_step(u32 crc, unsigned value)
{
    crc ^= value;
    for (unsigned bit = 0; bit < 8; bit++)
        crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320ul : 0);
    return crc;
}

void ctrun_frame_put_octet(unsigned value)
{
    value &= 0xFF;
    sent_crc = crc_step(sent_crc, value);
    if (value == FLAG || value == ESCAPE) {
        ctrun_uart_put(ESCAPE);
        value ^= FLIP;
    }
    ctrun_uart_put(value);
}

void ctrun_frame_put(const octet *data, unsigned size)
{
    while (size--)
        ctrun_frame_put_octet(*data++);
}

void ctrun_frame_begin(const struct ctrun_header *header)
{
    octet fields[CTRUN_HEADER];
    fields[0] = (octet)header->kind;
    ctrun_store(fields + 1, header->run, 4);
    ctrun_store(fields + 5, header->sequence, 2);
    fields[7] = (octet)header->poll;
    ctrun_uart_put(FLAG);
    sent_crc = CRC_START;
    ctrun_frame_put(fields, CTRUN_HEADER);
}

void ctrun_frame_end(void)
{
    octet crc[CRC_SIZE];
    ctrun_store(crc, ~sent_crc, CRC_SIZE);
    ctrun_frame_put(crc, CRC_SIZE);
    ctrun_uart_put(FLAG);
}

unsigned ctrun_frame_receive(struct ctrun_header *header, octet *payload, unsigned capacity)
{
    /* An octet is content once four more have come. So the payload needs no room for the CRC. */
    octet fields[CTRUN_HEADER] = {0};
    u32 crc = CRC_START, last_four = 0, count = 0;
    const u32 least = CTRUN_HEADER + CRC_SIZE;
    unsigned flip = 0;
    for (;;) {
        int received = ctrun_uart_get(1);
        if (received == FLAG) {
            if (count >= least && count - least <= capacity && (crc ^ CRC_START) == last_four)
                break;
            crc = CRC_START, count = 0, flip = 0;
        } else if (received == ESCAPE) {
            flip = FLIP;
        } else if (received >= 0 && count <= least + capacity) {
            octet oldest = (octet)(last_four & 0xFF);
            if (count >= CRC_SIZE)
                crc = crc_step(crc, oldest);
            if (count >= CRC_SIZE && count < least)
                fields[count - CRC_SIZE] = oldest;
            else if (count >= least && count - least < capacity)
                payload[count - least] = oldest;
            last_four = last_four >> 8 | (u32)(((unsigned)received ^ flip) & 0xFF) << 24;
            count++, flip = 0;
        }
    }
    header->kind = fields[0];
    header->run = ctrun_load(fields + 1, 4);
    header->sequence = (unsigned)ctrun_load(fields + 5, 2);
    header->poll = fields[7];
    return (unsigned)(count - least);
}
