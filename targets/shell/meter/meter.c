/* ctrun-meter FD BLOCKS COMMAND...
 *
 * Runs a command on Linux in a session of its own, with no core file and with files of at most
 * BLOCKS * 512 bytes. Then it writes the command's cost to FD, and exits with the status that a
 * shell would give. The command does not get FD.
 *
 * It uses no C library. Linux counts the memory of a parent towards its child's peak, so the
 * parent must be tiny. After a change, run build.sh. */

#if defined __x86_64__
enum { WRITE = 1, CLOSE = 3, SIGPROCMASK = 14, CLONE = 56, EXECVE = 59, EXIT = 60, WAIT4 = 61 };
enum { SETSID = 112, PRCTL = 157, PRLIMIT = 302 };
__asm__(".text; .globl _start; _start: mov %rsp, %rdi; call start;"
        "call_kernel: mov %r8, %rax; mov %rcx, %r10; syscall; ret");
#elif defined __i386__
enum { WRITE = 4, CLOSE = 6, SIGPROCMASK = 175, CLONE = 120, EXECVE = 11, EXIT = 1, WAIT4 = 114 };
enum { SETSID = 66, PRCTL = 172, PRLIMIT = 340 };
__asm__(".text; .globl _start; _start: push %esp; call start;"
        "call_kernel: push %ebx; push %esi; mov 12(%esp), %ebx; mov 16(%esp), %ecx;"
        "mov 20(%esp), %edx; mov 24(%esp), %esi; mov 28(%esp), %eax; int $0x80;"
        "pop %esi; pop %ebx; ret");
#elif defined __aarch64__
enum { WRITE = 64, CLOSE = 57, SIGPROCMASK = 135, CLONE = 220, EXECVE = 221, EXIT = 93 };
enum { WAIT4 = 260, SETSID = 157, PRCTL = 167, PRLIMIT = 261 };
__asm__(".text; .globl _start; _start: mov x0, sp; bl start;"
        "call_kernel: mov x8, x4; svc 0; ret");
#elif defined __arm__
enum { WRITE = 4, CLOSE = 6, SIGPROCMASK = 175, CLONE = 120, EXECVE = 11, EXIT = 1, WAIT4 = 114 };
enum { SETSID = 66, PRCTL = 172, PRLIMIT = 369 };
__asm__(".text; .globl _start; _start: mov r0, sp; bl start;"
        "call_kernel: push {r7, lr}; ldr r7, [sp, #8]; svc 0; pop {r7, pc}");
#endif

enum { SIGKILL = 9, SIGCHLD = 17, SIG_SETMASK = 2, PR_SET_PDEATHSIG = 1 };
enum { RLIMIT_FSIZE = 1, RLIMIT_CORE = 4, CANNOT_RUN = 126 };
/* The kernel's struct rusage starts with user time (s, us), system time (s, us) and peak (KiB). */
enum { USAGE_FIELDS = 18, REPORTED_FIELDS = 5 };

typedef unsigned long long u64;

long call_kernel(long first, long second, long third, long fourth, long number);
#define CALL(number, a, b, c, d) call_kernel((long)(a), (long)(b), (long)(c), (long)(d), number)

static void give_up(void)
{
    static const char message[] = "ctrun-meter: cannot run the program\n";
    CALL(WRITE, 2, message, sizeof message - 1, 0);
    CALL(EXIT, CANNOT_RUN, 0, 0, 0);
}

static u64 number_in(const char *digits)
{
    u64 number = 0;
    while (*digits)
        number = 10 * number + (u64)(*digits++ - '0');
    return number;
}

static void set_limit(int resource, u64 most)
{
    u64 soft_and_hard[2] = {most, most};
    CALL(PRLIMIT, 0, resource, soft_and_hard, 0);
}

/* The four words before `command` are overwritten. */
static void execute(char **command, char **environment)
{
    if (command[0][0] == '/')
        CALL(EXECVE, command[0], command, environment, 0);
    /* A shell searches the PATH, runs a script that has no #!, and says why a start failed. */
    command[-4] = command[-1] = "sh", command[-3] = "-c", command[-2] = "exec \"$@\"";
    CALL(EXECVE, "/bin/sh", command - 4, environment, 0);
    CALL(EXECVE, "/system/bin/sh", command - 4, environment, 0);
    give_up();
}

/* One write, so that nothing else on that descriptor can split the line. */
static void report(long descriptor, const unsigned long *usage)
{
    char line[128], *end = line;
    for (const char *tag = "\nctrun-meter"; *tag;)
        *end++ = *tag++;
    for (int field = 0; field < REPORTED_FIELDS; field++) {
        *end++ = ' ';
        for (int shift = 28; shift >= 0; shift -= 4) /* some processors cannot divide */
            if (usage[field] >> shift || !shift)
                *end++ = "0123456789abcdef"[usage[field] >> shift & 15];
    }
    *end++ = '\n';
    CALL(WRITE, descriptor, line, end - line, 0);
}

/* `stack` holds argc, the arguments, a null pointer and the environment. */
void start(long *stack)
{
    char **arguments = (char **)stack + 1, **environment = arguments + stack[0] + 1;
    unsigned long usage[USAGE_FIELDS];
    u64 all_signals = ~0ull, blocked_before;
    int status;
    if (stack[0] < 4)
        give_up();
    long descriptor = (long)number_in(arguments[1]);
    CALL(SETSID, 0, 0, 0, 0);
    /* A signal to the whole group is the program's business, and must not end its parent. */
    CALL(SIGPROCMASK, SIG_SETMASK, &all_signals, &blocked_before, sizeof(u64));
    long child = CALL(CLONE, SIGCHLD, 0, 0, 0);
    if (child == 0) {
        CALL(PRCTL, PR_SET_PDEATHSIG, SIGKILL, 0, 0);
        CALL(CLOSE, descriptor, 0, 0, 0);
        set_limit(RLIMIT_CORE, 0);
        set_limit(RLIMIT_FSIZE, 512 * number_in(arguments[2]));
        CALL(SIGPROCMASK, SIG_SETMASK, &blocked_before, 0, sizeof(u64));
        execute(arguments + 3, environment);
    }
    if (child < 0 || CALL(WAIT4, child, &status, 0, usage) != child)
        give_up();
    report(descriptor, usage);
    CALL(EXIT, status & 0x7F ? 128 + (status & 0x7F) : status >> 8 & 0xFF, 0, 0, 0);
}
