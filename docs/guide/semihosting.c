/* Start-up code for a Cortex-M4F that runs a codec by semihosting. See simulators.md.
 * The addresses are those of Arm's MPS2 board with AN386, which QEMU has as mps2-an386. */
#include <stdint.h>

#define FIRST_STACK 0x20400000 /* the top of RAM */
#define CPACR (*(volatile uint32_t *)0xE000ED88)

void _start(void); /* newlib's: it gets the stack and the arguments from the host, and calls main */

static void on_reset(void)
{
    CPACR |= 0xF << 20; /* before any floating-point instruction */
    __asm__ volatile("dsb; isb" ::: "memory");
    _start();
}

/* SYS_EXIT with ADP_Stopped_RunTimeErrorUnknown. It uses no stack and no data: after a stack
 * overflow has damaged newlib's data, even _exit(1) can end the simulator with status 0. */
__attribute__((naked)) static void on_fault(void)
{
    __asm__("movs r0, #0x18; movw r1, #0x0023; movt r1, #0x0002; bkpt 0xAB; b .");
}

__attribute__((section(".vectors"), used)) static const struct {
    uint32_t stack;
    void (*handlers[6])(void);
} vectors = {FIRST_STACK, {on_reset, on_fault, on_fault, on_fault, on_fault, on_fault}};
