/* The agent on a Cortex-M4F: Arm's MPS2 board with AN386, which QEMU has as mps2-an386.
 * For another board, change the UART and the clock here, and the memories in cortex_m4f.ld. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "../ctrun_agent.h"

#ifndef CTRUN_BAUD
#define CTRUN_BAUD 115200
#endif
#define CLOCK_HZ 25000000
#define TICK_MS 10
#define TICK_CYCLES (CLOCK_HZ / 1000 * TICK_MS)
#define UNUSED_STACK 0xA5A5A5A5u

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define UART_DATA REGISTER(0x40004000)
#define UART_STATE REGISTER(0x40004004)
#define UART_CONTROL REGISTER(0x40004008)
#define UART_INTERRUPT_CLEAR REGISTER(0x4000400C)
#define UART_DIVIDER REGISTER(0x40004010)
enum { TX_FULL = 1, RX_FULL = 2, TX_ENABLE = 1, RX_ENABLE = 2, RX_INTERRUPT_ENABLE = 8 };
enum { RX_INTERRUPT = 2, RX_IRQ = 0 };
#define SYST_CSR REGISTER(0xE000E010)
#define SYST_RVR REGISTER(0xE000E014)
#define SYST_CVR REGISTER(0xE000E018)
#define NVIC_ISER REGISTER(0xE000E100)
#define ICSR REGISTER(0xE000ED04)
#define AIRCR REGISTER(0xE000ED0C)
#define CPACR REGISTER(0xE000ED88)
#define DEMCR REGISTER(0xE000EDFC)
#define DWT_CTRL REGISTER(0xE0001000)
enum { TICK_IS_PENDING = 1 << 26, TRACE_ENABLE = 1 << 24 };

extern char ctrun_image_start[], ctrun_image_end[], ctrun_stack_top[];
extern char ctrun_data_load[], ctrun_data_start[], ctrun_data_end[], ctrun_bss_end[];
/* A linker script or system calls of your own may lack these two. Their figures are then left out. */
extern uint32_t ctrun_stack_bottom[] __attribute__((weak));
extern unsigned long ctrun_heap_peak __attribute__((weak));
int main(int argc, char **argv);
void __libc_init_array(void);

void ctrun_uart_put(unsigned octet)
{
    while (UART_STATE & TX_FULL)
        ;
    UART_DATA = octet;
}

int ctrun_uart_get(int wait)
{
    uint32_t exception;
    __asm__ volatile("mrs %0, ipsr" : "=r"(exception));
    if (wait && !exception && !(UART_STATE & RX_FULL)) { /* nothing would wake a handler */
        __asm__ volatile("cpsid i");
        if (!(UART_STATE & RX_FULL))
            __asm__ volatile("wfi");
        __asm__ volatile("cpsie i");
    }
    return UART_STATE & RX_FULL ? (int)(UART_DATA & 0xFF) : -1;
}

static void restart(void)
{
    __asm__ volatile("dsb" ::: "memory");
    AIRCR = 0x05FA0004; /* the key, and SYSRESETREQ */
    for (;;)
        ;
}

static volatile uint32_t ticks;

/* SysTick counts the processor's clock on every Cortex-M. The DWT's cycle counter is optional. */
static unsigned long cycles(void)
{
    static uint32_t latest;
    uint32_t handled, pending, left;
    do {
        handled = ticks;
        left = SYST_CVR;
        pending = (ICSR & TICK_IS_PENDING) != 0;
        if (pending)
            left = SYST_CVR;
    } while (handled != ticks);
    uint32_t now = (handled + pending + 1) * TICK_CYCLES - left;
    if (latest - now > TICK_CYCLES) /* QEMU's counter can stay at 0 just after a tick */
        latest = now;
    return latest;
}

static void mark_the_stack(void)
{
    uint32_t *in_use;
    __asm__ volatile("mov %0, sp" : "=r"(in_use));
    for (volatile uint32_t *word = ctrun_stack_bottom; word && word < in_use; word++)
        *word = UNUSED_STACK;
}

static unsigned long stack_peak(void)
{
    const uint32_t *word = ctrun_stack_bottom;
    if (!word)
        return 0;
    while (*word == UNUSED_STACK)
        word++;
    return (uintptr_t)ctrun_stack_top - (uintptr_t)word;
}

static unsigned long memory_peak(void)
{
    unsigned long stack = stack_peak(), statics = (unsigned long)(ctrun_bss_end - ctrun_data_start);
    return stack && &ctrun_heap_peak ? statics + ctrun_heap_peak + stack : 0;
}

void ctrun_reset(void)
{
    static struct ctrun_board board;
    static struct ctrun_meter meter = {cycles, CLOCK_HZ, stack_peak, memory_peak, 0};
    char **argv;
    CPACR |= 0xF << 20; /* before any floating-point instruction */
    __asm__ volatile("dsb; isb" ::: "memory");
    memcpy(ctrun_data_start, ctrun_data_load, (size_t)(ctrun_data_end - ctrun_data_start));
    memset(ctrun_data_end, 0, (size_t)(ctrun_bss_end - ctrun_data_end));
    mark_the_stack();
    UART_DIVIDER = CLOCK_HZ / CTRUN_BAUD;
    UART_CONTROL = TX_ENABLE | RX_ENABLE | RX_INTERRUPT_ENABLE;
    NVIC_ISER = 1 << RX_IRQ;
    SYST_RVR = TICK_CYCLES - 1;
    SYST_CVR = 0;
    SYST_CSR = 7; /* on the processor's clock, with its interrupt */

    board.image = ctrun_image_start;
    board.image_size = (unsigned long)(ctrun_image_end - ctrun_image_start);
    board.restart = restart;
    DEMCR |= TRACE_ENABLE;
    meter.emulated = DWT_CTRL == 0; /* the real processor has a DWT, and QEMU has none */
    ctrun_measure(&meter);
    int argc = ctrun_start(&board, &argv);
    __libc_init_array();
    exit(main(argc, argv));
}

void _init(void) {}
void _fini(void) {}

static void on_tick(void)
{
    ticks++;
    ctrun_tick(TICK_MS);
}

static void on_receive(void) { UART_INTERRUPT_CLEAR = RX_INTERRUPT; /* it only ends the wfi */ }

__attribute__((used)) void ctrun_crashed(void) { ctrun_exit(CTRUN_CRASHED); }

/* On a new stack, since the old one may be what overflowed. */
__attribute__((naked)) static void on_fault(void)
{
    __asm__("movw r0, #:lower16:ctrun_stack_top; movt r0, #:upper16:ctrun_stack_top;"
            "mov sp, r0; b ctrun_crashed");
}

__attribute__((section(".vectors"), used)) static const struct {
    char *stack;
    void (*handlers[16])(void);
} vectors = {ctrun_stack_top,
             {ctrun_reset, on_fault, on_fault, on_fault, on_fault, on_fault, 0, 0, 0, 0, on_fault,
              on_fault, 0, on_fault, on_tick, on_receive}};
