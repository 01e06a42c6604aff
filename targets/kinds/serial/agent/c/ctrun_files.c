/* The program's files, which live on the host. Each has one buffer: of packed input, or of output
 * that the host has yet to hear of. */
#include "ctrun_internal.h"

enum { OPEN = 'o', READ = 'r', WRITE = 'w', LONGEST_NAME = 255, WRITE_CHECK = 4, NONE_FREE = 255 };

static struct file {
    unsigned flags; /* 0 while it is closed */
    u32 position, size;
    u32 start;        /* the place in the file of the buffer's first octet */
    u32 unpacked;     /* and of the octet that the unpacker gives next */
    unsigned packed;  /* the size of the input in the buffer */
    unsigned pending; /* or of the output */
    struct ctrun_unpacker unpacker;
    octet buffer[CTRUN_BUFFER];
} files[CTRUN_FILES];

static struct file *find(int number, unsigned access)
{
    int valid = number >= 0 && number < CTRUN_FILES && files[number].flags & access;
    return valid ? &files[number] : 0;
}

static void flush(struct file *file)
{
    octet fields[7 + WRITE_CHECK], answer[CTRUN_LEAST_CAPACITY];
    struct ctrun_request request = {WRITE, fields, 7, WRITE_CHECK, file->buffer, file->pending};
    if (!file->pending)
        return;
    fields[0] = (octet)(file - files);
    ctrun_store(fields + 1, file->start, 4);
    ctrun_store(fields + 5, file->pending, 2);
    ctrun_ask(&request, answer, sizeof answer);
    file->pending = 0;
}

void ctrun_flush_all(void)
{
    for (int number = 0; number < CTRUN_FILES; number++)
        flush(&files[number]);
}

static void rewind_buffer(struct file *file)
{
    file->unpacker.token = file->unpacker.done = 0;
    file->unpacked = file->start;
}

static void fill(struct file *file)
{
    octet fields[5];
    struct ctrun_request request = {READ, fields, sizeof fields, 0, 0, 0};
    fields[0] = (octet)(file - files);
    ctrun_store(fields + 1, file->position, 4);
    file->packed = ctrun_ask(&request, file->buffer, CTRUN_BUFFER);
    file->start = file->position;
    rewind_buffer(file);
}

static int next_octet(struct file *file)
{
    int value = -1;
    if (file->position < file->unpacked)
        rewind_buffer(file);
    while (file->start <= file->position && file->unpacked <= file->position) {
        if ((value = ctrun_unpack(&file->unpacker, file->buffer, file->packed)) < 0)
            break;
        file->unpacked++;
    }
    if (value < 0) {
        fill(file);
        value = ctrun_unpack(&file->unpacker, file->buffer, file->packed);
        file->unpacked++;
    }
    return value;
}

int ctrun_open(const char *name, unsigned flags)
{
    octet fields[2 + LONGEST_NAME], answer[CTRUN_LEAST_CAPACITY];
    struct ctrun_request request = {OPEN, fields, 2, 0, 0, 0};
    int number = 0;
    while (number < CTRUN_FILES && files[number].flags)
        number++;
    while (*name && request.size < sizeof fields)
        fields[request.size++] = (octet)*name++;
    if (*name || !(flags & (CTRUN_READ | CTRUN_WRITE)))
        return -1;
    fields[0] = (octet)(number < CTRUN_FILES ? number : NONE_FREE);
    fields[1] = (octet)(flags & 0xFF);
    ctrun_flush_all(); /* it may be open already */
    if (ctrun_ask(&request, answer, sizeof answer) != 4 || number == CTRUN_FILES)
        return -1;
    struct file *file = &files[number];
    file->flags = flags;
    file->size = ctrun_load(answer, 4);
    file->position = file->packed = 0;
    return number;
}

long ctrun_read(int number, void *data, unsigned long size)
{
    struct file *file = find(number, CTRUN_READ);
    unsigned long done = 0;
    int value;
    if (!file)
        return -1;
    ctrun_pause_meter();
    flush(file);
    while (done < size && file->position < file->size && (value = next_octet(file)) >= 0) {
        ((octet *)data)[done++] = (octet)value;
        file->position++;
    }
    ctrun_resume_meter();
    return (long)done;
}

long ctrun_write(int number, const void *data, unsigned long size)
{
    struct file *file = find(number, CTRUN_WRITE);
    if (!file)
        return -1;
    if (file->flags & CTRUN_APPEND)
        file->position = file->size;
    file->packed = 0;
    ctrun_pause_meter();
    for (unsigned long done = 0; done < size; done++) {
        if (file->pending == CTRUN_BUFFER || file->position != file->start + file->pending)
            flush(file);
        if (!file->pending)
            file->start = file->position;
        file->buffer[file->pending] = ((const octet *)data)[done] & 0xFF;
        file->pending++;
        if (++file->position > file->size)
            file->size = file->position;
    }
    ctrun_resume_meter();
    return (long)size;
}

long ctrun_seek(int number, long offset, int whence)
{
    struct file *file = find(number, CTRUN_READ | CTRUN_WRITE);
    if (!file)
        return -1;
    u32 base = whence == CTRUN_FROM_END ? file->size : whence == CTRUN_FROM_HERE ? file->position : 0;
    if (base + (u32)offset > 0x7FFFFFFFul)
        return -1;
    file->position = base + (u32)offset;
    return (long)file->position;
}

int ctrun_close(int number)
{
    struct file *file = find(number, CTRUN_READ | CTRUN_WRITE);
    if (!file)
        return -1;
    flush(file);
    file->flags = 0;
    return 0;
}
