/* Prints what each call that the simulator serves gives, in its good cases and its bad ones. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/times.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define SHOW(call) (errno = 0, show(#call, (long)(call)))
#define BAD ((void *)8)
#define MAP(length, protection) mmap(0, length, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)

__attribute__((noinline)) static void show(const char *call, long result)
{
    volatile unsigned junk[200];
    printf("%s = %ld, errno %d\n", call, result, errno);
    for (int i = 0; i < 200; i++)
        junk[i] = 0xdeadbeef;
}

static void files(void)
{
    const char *devices[] = {"/dev/null", "/dev/zero", "/dev/urandom", "/dev/random"};
    char buffer[16];
    struct stat status;
    for (int i = 0; i < 4; i++) {
        int reading = open(devices[i], O_RDONLY | O_CLOEXEC), writing = open(devices[i], O_WRONLY);
        struct iovec parts[] = {{buffer, 3}, {0, 0}, {buffer + 8, 5}};
        memset(buffer, 7, sizeof buffer);
        SHOW(reading > 2 && writing > reading);
        SHOW(read(reading, buffer, 4));
        SHOW(i < 2 ? buffer[3] : 0);
        SHOW(readv(reading, parts, 3));
        SHOW(buffer[4] + buffer[13]);
        SHOW(write(reading, buffer, 4));
        SHOW(read(writing, buffer, 4));
        SHOW(writev(writing, parts, 3));
        SHOW(read(reading, BAD, 4));
        SHOW(lseek(reading, 0, SEEK_CUR));
        SHOW(isatty(reading));
        SHOW(fcntl(reading, F_GETFD) + 2 * fcntl(writing, F_GETFD));
        SHOW(fstat(reading, &status));
        SHOW(status.st_mode);
        SHOW(status.st_rdev);
        SHOW(access(devices[i], R_OK | W_OK));
        SHOW(access(devices[i], X_OK));
        SHOW(open(devices[i], O_RDONLY | O_DIRECTORY));
        SHOW(open(devices[i], O_WRONLY | O_CREAT | O_EXCL, 0));
        SHOW(close(reading) + close(writing));
        SHOW(close(reading));
        FILE *stream = fopen(devices[i], "rb");
        SHOW(fread(buffer, 1, sizeof buffer, stream));
        SHOW(fclose(stream));
    }
    SHOW(open(BAD, O_RDONLY));
    SHOW(open("", O_RDONLY));
    SHOW(write(99, buffer, 1));
    SHOW(write(1, BAD, 1));
    SHOW(read(1, buffer, 1));
    SHOW(readv(0, 0, -1));
    SHOW(lseek(1, 0, SEEK_SET));
    SHOW(lseek(99, 0, SEEK_SET));
    SHOW(isatty(1));
    SHOW(isatty(99));
    SHOW(fstat(99, &status));
    SHOW(fstat(1, &status) || !S_ISFIFO(status.st_mode));
    SHOW(dup(99));
    SHOW(dup2(2, 40));
    SHOW(fcntl(1, F_DUPFD, 40));
    SHOW(write(40, "through a copy\n", 15));
    SHOW(!freopen("/dev/null", "w", stderr));
    SHOW(fputs("unseen", stderr) < 0);
    SHOW(getrandom(buffer, 9, 0));
    SHOW(getrandom(buffer, 9, 0x100));
    SHOW(getrandom(BAD, 9, 0));
    SHOW((umask(077), umask(022)));
}

static void mappings(void)
{
    char *pages = MAP(3 * 4096, PROT_READ | PROT_WRITE);
    SHOW(MAP(0, PROT_READ));
    SHOW(mmap(0, 4096, PROT_READ, MAP_ANONYMOUS, -1, 0));
    SHOW(mmap(0, 4096, PROT_READ, MAP_PRIVATE, 99, 0));
    SHOW(*(char *)mmap(0, 4096, PROT_READ, MAP_PRIVATE, open("/dev/zero", O_RDONLY), 0));
    SHOW(getrandom(MAP(4096, PROT_READ), 1, 0));
    SHOW(write(1, MAP(4096, PROT_NONE), 1));
    SHOW(munmap(pages + 1, 4096));
    SHOW(munmap(pages, 0));
    SHOW(mprotect(pages + 1, 4096, PROT_READ));
    SHOW(mprotect(pages, 4096, PROT_READ));
    SHOW(getrandom(pages, 1, 0));
    SHOW(mprotect(pages, 4096, PROT_READ | PROT_WRITE));
    pages[5000] = 42;
    pages = mremap(pages, 3 * 4096, 1 << 20, MREMAP_MAYMOVE);
    SHOW(pages[5000] + pages[900000]);
    /* No mapping shrinks here: QEMU 7.2 then takes away the pages that follow it. */
    SHOW(munmap(pages, 1 << 20));
    char *grown = calloc(1, 1);
    for (int size = 2; size < 1 << 22; size *= 3)
        grown = realloc(grown, size), grown[size - 1] = grown[0]++;
    SHOW(grown[0] + grown[1458 - 1]);
}

#if __riscv_xlen == 64
/* QEMU 7.2 has a handler's mask one word later than Linux, where the C library leaves anything. */
static int with_both_masks(int number, const struct sigaction *new, struct sigaction *old)
{
    long given[4] = {0}, held[4] = {0};
    if (new) {
        given[0] = (long)new->sa_handler, given[1] = new->sa_flags;
        given[2] = given[3] = *(long *)&new->sa_mask;
    }
    int result = syscall(SYS_rt_sigaction, number, new ? given : 0, held, _NSIG / 8);
    if (old) {
        *old = (struct sigaction){.sa_handler = (void (*)(int))held[0], .sa_flags = held[1]};
        *(long *)&old->sa_mask = held[2] | held[3];
    }
    return result;
}
#define sigaction(...) with_both_masks(__VA_ARGS__)
#define signal(number, handler) \
    ({ \
        struct sigaction new = {.sa_handler = handler}, old; \
        sigaction(number, &new, &old) ? SIG_ERR : old.sa_handler; \
    })
#endif

static jmp_buf escape;
static int is_blocked(int signal)
{
    sigset_t set;
    sigprocmask(SIG_BLOCK, 0, &set);
    return sigismember(&set, signal);
}
static void plain(int signal)
{
    printf("handling %d; blocked %d %d\n", signal, is_blocked(signal), is_blocked(SIGHUP));
}
static void informed(int signal, siginfo_t *about, void *context)
{
    printf("%d %d %d %d\n", about->si_signo, about->si_code, about->si_pid == getpid(), !context);
    raise(SIGUSR1);
    plain(signal);
}
static void leaving(int signal) { longjmp(escape, signal); }

static void signals(void)
{
    struct sigaction action = {.sa_sigaction = informed, .sa_flags = SA_SIGINFO}, old;
    sigset_t set;
    SHOW(signal(SIGUSR1, plain));
    SHOW(signal(SIGUSR1, plain) == plain);
    SHOW(signal(SIGKILL, plain));
    SHOW(signal(SIGSTOP, SIG_IGN));
    SHOW(raise(SIGUSR1));
    SHOW(is_blocked(SIGUSR1));
#if __riscv_xlen != 32 /* There, QEMU 7.2 reads this mask from the wrong word. */
    sigaddset(&action.sa_mask, SIGHUP);
#endif
    SHOW(sigaction(SIGUSR2, &action, 0));
    SHOW(sigaction(SIGUSR2, 0, &old));
    SHOW(old.sa_sigaction == informed && sigismember(&old.sa_mask, SIGHUP));
    SHOW(old.sa_flags & SA_SIGINFO);
    SHOW(kill(getpid(), SIGUSR2));
    SHOW(raise(SIGUSR2));
    SHOW(kill(getpid(), 0));
    SHOW(raise(SIGCHLD) + raise(SIGWINCH) + raise(SIGURG));
    SHOW((signal(SIGTERM, SIG_IGN), raise(SIGTERM)));
    action = (struct sigaction){.sa_handler = plain, .sa_flags = SA_RESETHAND | SA_NODEFER};
    SHOW(sigaction(SIGINT, &action, 0) + raise(SIGINT));
    SHOW(signal(SIGINT, plain));

    sigemptyset(&set), sigaddset(&set, SIGINT);
    SHOW(sigprocmask(SIG_BLOCK, &set, 0));
    SHOW(raise(SIGINT));
    SHOW((sigpending(&set), sigismember(&set, SIGINT) + 2 * sigismember(&set, SIGHUP)));
    SHOW(sigprocmask(SIG_UNBLOCK, &set, 0));
    SHOW(syscall(SYS_rt_sigprocmask, 77, &set, 0, _NSIG / 8));
    SHOW(syscall(SYS_rt_sigprocmask, SIG_BLOCK, BAD, 0, _NSIG / 8));
    SHOW(syscall(SYS_rt_sigaction, SIGINT, 0, 0, 3));

    signal(SIGABRT, leaving);
    if (!setjmp(escape))
        abort();
    SHOW(is_blocked(SIGABRT));
}

static void the_rest(void)
{
    struct timespec before, after, nap = {0, 2000000}, impossible = {0, 2000000000};
    struct tms used;
    cpu_set_t processors;
    SHOW(clock_gettime(12345, &before));
#ifndef SYS_clock_gettime64
#define SYS_clock_gettime64 SYS_clock_gettime
#endif
    SHOW(syscall(SYS_clock_gettime64, CLOCK_MONOTONIC, BAD));
    SHOW(clock_gettime(CLOCK_MONOTONIC, &before));
    SHOW(nanosleep(&nap, 0));
    SHOW(nanosleep(&impossible, 0));
    SHOW(clock_gettime(CLOCK_MONOTONIC, &after));
    SHOW((after.tv_sec - before.tv_sec) * 1000000000 + after.tv_nsec - before.tv_nsec >= 2000000);
    SHOW(clock_getres(CLOCK_MONOTONIC, &after) || after.tv_sec || !after.tv_nsec);
    SHOW(clock() >= 0);
    SHOW((times(&used), used.tms_cutime));
    SHOW(sched_getaffinity(0, sizeof processors, &processors) || !CPU_COUNT(&processors));
    SHOW(sched_getaffinity(0, 0, &processors));
    SHOW(sched_yield());
    SHOW(getpid() > 0 && gettid() == getpid() && getppid() != getpid() && getppid() >= 0);
    SHOW(getuid() == geteuid() && (int)getuid() >= 0 && (int)getgid() >= 0 && getpgrp() >= 0);
}

int main(void)
{
    files();
    mappings();
    signals();
    the_rest();
}
