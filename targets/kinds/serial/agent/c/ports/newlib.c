/* Newlib's system calls, so that a stock main() can use stdio and malloc. */
#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../ctrun_agent.h"

enum { FIRST_FILE = 3 };

extern char ctrun_heap_start[], ctrun_heap_end[];
unsigned long ctrun_heap_peak; /* for the port's ctrun_meter */

static int checked(long result, int error)
{
    if (result < 0)
        errno = error;
    return (int)result;
}

int _open(const char *name, int flags, ...)
{
    int access = flags & O_ACCMODE;
    unsigned ours = (access != O_WRONLY ? CTRUN_READ : 0) | (access != O_RDONLY ? CTRUN_WRITE : 0) |
                    (flags & O_CREAT ? CTRUN_CREATE : 0) | (flags & O_TRUNC ? CTRUN_TRUNCATE : 0) |
                    (flags & O_APPEND ? CTRUN_APPEND : 0);
    int file = ctrun_open(name, ours);
    return file < 0 ? checked(file, ENOENT) : file + FIRST_FILE;
}

int _read(int file, void *data, size_t size)
{
    return file < FIRST_FILE ? 0 : checked(ctrun_read(file - FIRST_FILE, data, size), EBADF);
}

int _write(int file, const void *data, size_t size)
{
    if (file >= FIRST_FILE)
        return checked(ctrun_write(file - FIRST_FILE, data, size), EBADF);
    ctrun_log(data, size);
    return (int)size;
}

off_t _lseek(int file, off_t offset, int whence)
{
    int from = whence == SEEK_END   ? CTRUN_FROM_END
               : whence == SEEK_CUR ? CTRUN_FROM_HERE
                                    : CTRUN_FROM_START;
    return checked(ctrun_seek(file - FIRST_FILE, offset, from), EINVAL);
}

int _close(int file) { return file < FIRST_FILE ? 0 : checked(ctrun_close(file - FIRST_FILE), EBADF); }

/* As a device, a file gets no guesses from stdio about its size. */
int _fstat(int file, struct stat *status)
{
    (void)file;
    *status = (struct stat){.st_mode = S_IFCHR};
    return 0;
}

int _isatty(int file) { return file < FIRST_FILE; }

void *_sbrk(ptrdiff_t more)
{
    static char *end = ctrun_heap_start;
    if (more > ctrun_heap_end - end) {
        errno = ENOMEM;
        return (void *)-1;
    }
    end += more;
    if ((unsigned long)(end - ctrun_heap_start) > ctrun_heap_peak)
        ctrun_heap_peak = (unsigned long)(end - ctrun_heap_start);
    return end - more;
}

void _exit(int status)
{
    for (;;)
        ctrun_exit(status);
}

/* abort() and a failed assert() come this way. */
int _kill(int process, int signal)
{
    (void)process;
    _exit(128 + signal);
}

int _getpid(void) { return 1; }

/* So that a program that uses time(), clock() or remove() links. */
int _gettimeofday(void *time, void *zone) { return (void)time, (void)zone, checked(-1, ENOSYS); }
clock_t _times(void *times) { return (void)times, (clock_t)checked(-1, ENOSYS); }
int _unlink(const char *name) { return (void)name, checked(-1, ENOSYS); }
