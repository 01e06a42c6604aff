/* One case, from the host's greeting to the exit status. The agent repeats itself only when
 * asked, so it needs no clock. */
#include "ctrun_internal.h"

enum { VERSION = 1, DIGEST = 32, MOST_WORDS = 48 };
enum { HELLO = 'H', ANSWER = 'A', FETCH = 'F', POLL = 'P' }; /* from the host */
enum { IDLE = 'i', READY = 'h', BUSY = 'b', PART = 'f', EXIT = 'x' }; /* from the agent */
enum { CANCEL = 0x18, TICKS_TO_CANCEL = 3, CANCEL_GAP = 110 /* ms */, BUSY_INTERVAL = 250 /* ms */ };
enum { WANTS_COST = 1, ENDING_SIZE = 10, COST_SIZE = 21 };
#define TIMED_OUT 0xFFFFu

static const struct ctrun_board *board;
static struct ctrun_header current;
/* Of all that was asked, answered and written. The host keeps the same, so that no damage that
 * slips past a CRC can reach a verdict. */
static struct ctrun_sha256 transcript;
static volatile int program_runs;
static volatile u32 elapsed;
static u32 deadline, logged;
static octet log_ring[CTRUN_LOG];
static const struct ctrun_meter *meter;
static int host_wants_cost;
static volatile unsigned pauses = 1;
static volatile u32 resumed_at;
static volatile unsigned long long cycles;

void ctrun_measure(const struct ctrun_meter *port) { meter = port; }

/* The tick may interrupt these two. It leaves the count alone while `pauses` is not 0. */
void ctrun_pause_meter(void)
{
    if (pauses++ == 0 && meter && meter->cycles)
        cycles += (meter->cycles() - resumed_at) & 0xFFFFFFFFul;
}

void ctrun_resume_meter(void)
{
    if (pauses == 1 && meter && meter->cycles)
        resumed_at = meter->cycles();
    pauses--;
}

static void store_cost(octet *fields)
{
    ctrun_store(fields, (u32)cycles, 4);
    ctrun_store(fields + 4, (u32)(cycles >> 32), 4);
    ctrun_store(fields + 8, meter->clock_hz, 4);
    ctrun_store(fields + 12, meter->stack_peak ? meter->stack_peak() : 0, 4);
    ctrun_store(fields + 16, meter->memory_peak ? meter->memory_peak() : 0, 4);
    fields[20] = meter->emulated != 0;
}

static void send(unsigned kind, const octet *payload, unsigned size)
{
    current.kind = kind;
    ctrun_frame_begin(&current);
    ctrun_frame_put(payload, size);
    ctrun_frame_end();
}

static void send_part(const struct ctrun_request *request, const octet *wanted)
{
    unsigned from = (unsigned)ctrun_load(wanted, 2), to = (unsigned)ctrun_load(wanted + 2, 2);
    if (from >= to || to > request->offered_size)
        return;
    current.kind = PART;
    ctrun_frame_begin(&current);
    ctrun_frame_put(wanted, 6);
    if (wanted[5])
        ctrun_put_planes(request->offered + from, to - from, wanted[4], wanted[5]);
    else
        ctrun_put_packed(request->offered + from, to - from);
    ctrun_frame_end();
}

unsigned ctrun_ask(const struct ctrun_request *request, octet *answer, unsigned capacity)
{
    struct ctrun_header heard;
    int program_ran = program_runs, repeat = 1;
    unsigned size;
    program_runs = 0;
    ctrun_pause_meter();
    ctrun_sha256_add(&transcript, request->fields, request->size);
    if (request->kind != EXIT) /* or the host would have to fetch every log */
        ctrun_sha256_add(&transcript, request->offered, request->offered_size);
    ctrun_sha256_peek(&transcript, request->fields + request->size, request->check_size);
    for (;;) {
        if (repeat)
            send(request->kind, request->fields, request->size + request->check_size);
        size = ctrun_frame_receive(&heard, answer, capacity);
        if (heard.kind == HELLO && heard.run != current.run)
            board->restart();
        repeat = heard.run == current.run && (heard.kind == POLL || heard.kind == HELLO);
        if (repeat)
            current.poll = heard.poll;
        else if (heard.run != current.run || heard.sequence != current.sequence)
            continue;
        else if (heard.kind == FETCH && size == 6)
            send_part(request, answer);
        else if (heard.kind == ANSWER)
            break;
    }
    ctrun_sha256_add(&transcript, answer, size);
    current.sequence = (current.sequence + 1) & 0xFFFF;
    ctrun_resume_meter();
    program_runs = program_ran;
    return size;
}

int ctrun_start(const struct ctrun_board *port, char ***argv)
{
    static octet line[4 + CTRUN_ARGUMENTS];
    static char *words[MOST_WORDS + 1];
    octet fields[10 + DIGEST];
    struct ctrun_request ready = {READY, fields, sizeof fields, 0, 0, 0};
    struct ctrun_header heard = {0, 0, 0, 0};
    unsigned size;
    int count = 0;
    board = port;
    ctrun_sha256_start(&transcript);
    ctrun_sha256_add(&transcript, (const octet *)board->image, board->image_size);
    ctrun_sha256_peek(&transcript, fields + 10, DIGEST);
    do { /* this tells a host in the middle of a case that the board has restarted */
        current.run = heard.run;
        fields[0] = board->reset_by_fault != 0;
        send(IDLE, fields, 1);
        do
            size = ctrun_frame_receive(&heard, line, sizeof line);
        while (heard.kind != HELLO && heard.kind != POLL); /* never its own echo */
    } while (heard.kind != HELLO);
    current.run = heard.run;
    host_wants_cost = size && line[0] & WANTS_COST;

    fields[0] = VERSION, fields[1] = MOST_WORDS;
    ctrun_store(fields + 2, CTRUN_BUFFER, 2);
    ctrun_store(fields + 4, CTRUN_ARGUMENTS, 2);
    ctrun_store(fields + 6, current.run, 4);
    ctrun_sha256_start(&transcript);
    size = ctrun_ask(&ready, line, sizeof line);
    deadline = ctrun_load(line, 4);
    for (unsigned start = 4, end = 4; end < size && count < MOST_WORDS; end++)
        if (!line[end]) {
            words[count++] = (char *)line + start;
            start = end + 1;
        }
    *argv = words;
    ctrun_resume_meter();
    program_runs = 1;
    return count;
}

static void finish(unsigned status)
{
    octet fields[ENDING_SIZE + COST_SIZE + DIGEST], answer[CTRUN_LEAST_CAPACITY];
    unsigned kept = logged < CTRUN_LOG ? (unsigned)logged : CTRUN_LOG;
    struct ctrun_request ending = {EXIT, fields, ENDING_SIZE, DIGEST, log_ring, kept};
    ctrun_store(fields, status, 2);
    ctrun_store(fields + 2, elapsed, 4);
    ctrun_store(fields + 6, kept, 2);
    ctrun_store(fields + 8, logged % CTRUN_LOG, 2);
    if (meter && host_wants_cost && status == 0) {
        store_cost(fields + ENDING_SIZE);
        ending.size += COST_SIZE;
    }
    ctrun_ask(&ending, answer, sizeof answer);
    board->restart();
}

void ctrun_exit(int status)
{
    if (!program_runs) /* the agent itself was at work, so the host must not blame the program */
        board->restart();
    ctrun_pause_meter();
    ctrun_flush_all();
    program_runs = 0;
    /* As a shell gives it, except that no failure becomes 0. */
    finish(status && !(status & 0xFF) ? 0xFF : (unsigned)status & 0xFF);
}

static void tick(unsigned milliseconds)
{
    static unsigned cancels;
    static u32 last_busy, last_heard;
    int heard = -1, next;
    elapsed += milliseconds;
    if (elapsed > deadline)
        finish(TIMED_OUT);
    /* No whole frame survives between two ticks in a UART without a FIFO. */
    for (unsigned taken = 0; taken < 64 && (next = ctrun_uart_get(0)) >= 0; taken++)
        heard = next;
    if (heard < 0)
        return;
    if (elapsed - last_heard > CANCEL_GAP)
        cancels = 0;
    last_heard = elapsed;
    cancels = heard == CANCEL ? cancels + 1 : 0;
    if (cancels >= TICKS_TO_CANCEL)
        board->restart();
    if (elapsed - last_busy >= BUSY_INTERVAL) {
        last_busy = elapsed;
        send(BUSY, 0, 0);
    }
}

void ctrun_tick(unsigned milliseconds)
{
    if (!program_runs)
        return;
    ctrun_pause_meter(); /* this also adds up the cycles before their counter wraps around */
    tick(milliseconds);
    ctrun_resume_meter();
}

void ctrun_log(const void *text, unsigned long size)
{
    for (const octet *next = text; size--; next++)
        log_ring[logged++ % CTRUN_LOG] = *next;
}
