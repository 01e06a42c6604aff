/* iut HOW IN OUT copies a file. The first letter of HOW says what it does wrong, if anything. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    static char content[16384];
    if (argc != 4)
        return puts("usage: iut HOW IN OUT"), 2;
    char how = argv[1][0];
    FILE *in = fopen(argv[2], "rb");
    if (!in)
        return 2;
    size_t size = fread(content, 1, sizeof content, in);
#ifdef LAB /* here the lab may strike, while the program runs */
    if (getenv("ILLEGAL_INSTRUCTION"))
        raise(SIGILL);
    if (!access(LAB "/strike.sh", R_OK) && system("exec sh " LAB "/strike.sh program") < 0)
        return 2;
#endif
    if (how == 'w') /* wrong bit */
        content[size / 2] ^= 1;
    if (how == 's') /* short, and it ends at a block, as on a full disk */
        size = (size - 1) / 4096 * 4096;
    FILE *out = how == 'm' ? NULL : fopen(argv[3], "wb"); /* missing */
    if (out) { /* like EVS, it does not notice a failed write */
        fwrite(content, 1, size, out);
        fclose(out);
    }
#ifdef LAB
    sprintf(content, "rm -r " LAB "/work/filler.%d", getpid());
    if (!access(content + strlen("rm -r "), F_OK) && system(content) < 0)
        return 2;
    if (how == 'k') /* killed, by its own doing */
        raise(SIGKILL);
#endif
    if (how == 'a' || how == 'k') /* abort, after the right output */
        abort();
    return how == 'e'; /* exit status */
}
