/* Prints what each call on files gives, in its good cases and its bad ones. It is given the folder
 * `data`, and the name `out.bin`, which does not exist. */
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define SHOW(call) (errno = 0, show(#call, (long)(call)))
#define BAD ((void *)8)

static char buffer[8192];
static struct stat status;

__attribute__((noinline)) static void show(const char *call, long result)
{
    printf("%s = %ld, errno %d\n", call, result, result < 0 ? errno : 0);
}

/* A digest of the whole file, or -1. */
__attribute__((noinline)) static long contents(const char *path)
{
    int file = open(path, O_RDONLY);
    long length = file < 0 ? -1 : read(file, buffer, sizeof buffer);
    unsigned sum = length;
    for (long i = 0; i < length; i++)
        sum = sum * 31 + (unsigned char)buffer[i];
    int error = errno;
    close(file);
    errno = error;
    return length < 0 ? -1 : (long)(sum >> 1);
}

static void list(const char *path)
{
    struct dirent **entries;
    int count = scandir(path, &entries, 0, alphasort);
    show(path, count);
    for (int i = 0; i < count; i++)
        printf("  %s %d\n", entries[i]->d_name, entries[i]->d_type);
}

static void names(void)
{
    const char *paths[] = {
        "data/text", "./data//text", "data/../data/sub/../text", "data/a b\xc3\xa9\xff", "data/none",
        "data/text/", "data/text/x", "data/none/../text", "data", "data/sub/.", "data/link",
        "data/folder-link/inner", "data/folder-link/../text", "data/loop", "data/dangling", "out.bin",
    };
    for (unsigned i = 0; i < sizeof paths / sizeof *paths; i++) {
        printf("path %u\n", i);
        SHOW(contents(paths[i]));
        SHOW(stat(paths[i], &status) ?: status.st_mode >> 12);
        SHOW(lstat(paths[i], &status) ?: status.st_mode >> 12);
        SHOW(access(paths[i], R_OK | W_OK));
        SHOW(access(paths[i], X_OK));
        SHOW(readlink(paths[i], buffer, 3));
    }
    char path[5000];
    SHOW(contents(strcat(getcwd(path, sizeof path), "/data/text")));
    SHOW(realpath("data/link", buffer) ? strcmp(buffer, path) : -1);
    SHOW(getcwd(path, 2) ? 0 : -1);
    memset(path, 'x', sizeof path), memcpy(path, "data/", 5), path[4999] = 0;
    SHOW(open(path, O_RDONLY));
    path[300] = 0;
    SHOW(open(path, O_RDONLY));
    SHOW(open("data/link", O_RDONLY | O_NOFOLLOW));
    SHOW(open("data/text", O_RDONLY | O_DIRECTORY));
    SHOW(open("data", O_WRONLY));
    SHOW(open("data/new/", O_WRONLY | O_CREAT, 0644));
    SHOW(open("data/none/new", O_WRONLY | O_CREAT, 0644));
    SHOW(open("data/dangling", O_WRONLY | O_CREAT | O_EXCL, 0644));
    SHOW(close(open("data/dangling", O_WRONLY | O_CREAT, 0644)));
    list("data");
}

static void reading_and_writing(void)
{
    int file = open("data/text", O_RDONLY), copy = dup(file);
    struct iovec parts[] = {{buffer, 3}, {0, 0}, {buffer + 8, 5}};
    SHOW(readv(file, parts, 3) + buffer[9]);
    SHOW(lseek(copy, 0, SEEK_CUR));
    SHOW(pread(file, buffer, 100, 4) + buffer[0]);
    SHOW(pread(file, buffer, 1, -1));
    SHOW(pread(file, buffer, 1, 1LL << 32));
    SHOW(lseek(file, -2, SEEK_END));
    SHOW(read(copy, buffer, 9));
    SHOW(read(copy, buffer, 9));
    SHOW(lseek(file, -99, SEEK_CUR));
    SHOW(lseek(file, 0, SEEK_SET) + read(file, BAD, 1));
    SHOW(write(file, buffer, 1));
    SHOW(ftruncate(file, 0));
    SHOW(isatty(file) ?: -1);
    SHOW(fstat(file, &status) ?: status.st_size);
    SHOW(flock(file, LOCK_SH) + fsync(file) + posix_fadvise(file, 0, 0, POSIX_FADV_SEQUENTIAL));
    SHOW(pwrite(1, buffer, 1, 0));

    int out = open("out.bin", O_RDWR | O_CREAT | O_EXCL, 0644);
    SHOW(open("out.bin", O_RDWR | O_CREAT | O_EXCL, 0644));
    SHOW(writev(out, parts, 3));
    SHOW(lseek(out, 100, SEEK_SET) + write(out, "after a hole", 12));
    SHOW(pwrite(out, "in it", 5, 50) + lseek(out, 0, SEEK_CUR));
    SHOW(fcntl(out, F_SETLK, &(struct flock){.l_type = F_WRLCK}));
    SHOW(contents("out.bin"));
    SHOW(ftruncate(out, 53) + truncate("out.bin", 70) + contents("out.bin"));
    SHOW(lseek(file, 4, SEEK_SET) + copy_file_range(file, 0, out, 0, 99, 0) + contents("out.bin"));
    off_t from = 2, to = 9;
    SHOW(copy_file_range(file, &from, out, &to, 5, 0) + contents("out.bin"));
    SHOW(100 * from + to + lseek(out, 0, SEEK_CUR));
    SHOW(copy_file_range(out, 0, file, 0, 1, 0));
    SHOW(fchmod(out, 0644) + fchown(out, -1, -1) + futimens(out, 0) + chmod("out.bin", 0644));
    SHOW(utimensat(AT_FDCWD, "data/none", 0, 0));
    SHOW(fcntl(out, F_SETFL, O_APPEND) + write(out, "end", 3) + lseek(out, 0, SEEK_CUR));
    SHOW(fcntl(out, F_GETFL) & (O_ACCMODE | O_APPEND));

    FILE *stream = fopen("data/text", "a+");
    SHOW(fprintf(stream, "more %d\n", 1) + fseek(stream, 2, SEEK_SET) + fgetc(stream));
    SHOW(fclose(stream) + pread(file, buffer, 99, 0));
    SHOW(fclose(fopen("data/sub/inner", "w")) + contents("data/sub/inner"));
    SHOW(fclose(fopen("data/same", "r+")));
    stream = tmpfile();
    SHOW(fputs("scratch", stream) < 0 || fseek(stream, 3, SEEK_SET) ? -1 : fgetc(stream));
    SHOW(fclose(stream));
    strcpy(buffer, "data/unique-XXXXXX");
    SHOW(close(mkstemp(buffer)) + unlink(buffer));
}

static void mappings(void)
{
    int file = open("data/pages", O_RDWR), reading = open("data/pages", O_RDONLY);
    char *private = mmap(0, 6000, PROT_READ | PROT_WRITE, MAP_PRIVATE, reading, 0);
    SHOW(private[4097] + private[5999] + private[6001] + madvise(private, 6000, MADV_SEQUENTIAL));
    private[0] = 99;
    SHOW(munmap(private, 6000) + contents("data/pages"));
    SHOW(mmap(0, 1, PROT_READ | PROT_WRITE, MAP_SHARED, reading, 0));
    SHOW(mmap(0, 1, PROT_READ, MAP_PRIVATE, open("data/pages", O_WRONLY), 0));
    char *second = mmap(0, 100, PROT_READ, MAP_SHARED, reading, 4096);
    SHOW(pwrite(file, "w", 1, 4100) + second[4] + second[5] + munmap(second, 100));
    char *shared = mmap(0, 6000, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    shared[1] = 'm', shared[6100] = 'x';
    SHOW(pread(reading, buffer, 2, 0) + buffer[1]);
    shared[2] = 'n';
    SHOW(msync(shared, 6000, MS_SYNC) + munmap(shared, 4096) + contents("data/pages"));
    /* It reaches the file only at the exit. */
    shared[5000] = 'e';
}

static void folders(void)
{
    SHOW(mkdir("data/sub", 0755));
    SHOW(mkdir("data/made/", 0755) + mkdir("data/made/deep", 0755));
    SHOW(rmdir("data/made"));
    SHOW(rmdir("data/text"));
    SHOW(unlink("data/made"));
    SHOW(unlink("data/none"));
    SHOW(rename("data/made", "data/made/deep/in"));
    SHOW(rename("data/text", "data/made"));
    SHOW(rename("data/made", "data/text"));
    SHOW(rename("data/sub", "data/made"));
    SHOW(rename("data/none", "data/other"));
    SHOW(rename("data/text", "data/text"));
    SHOW(rename("data/sub", "data/made/deep"));
    SHOW(symlink("../text", "data/made/up") + contents("data/made/deep/../up"));

    int gone = open("data/gone", O_RDWR);
    SHOW(remove("data/gone") + write(gone, "still", 5) + pread(gone, buffer, 99, 0));
    SHOW(fstat(gone, &status) ?: status.st_nlink);
    SHOW(rename("data/old", "data/replaced") + contents("data/replaced"));

    int made = open("data/made", O_RDONLY | O_DIRECTORY);
    SHOW(read(made, buffer, 1));
    SHOW(fstatat(made, "deep/inner", &status, 0));
    SHOW(openat(gone, "x", O_RDONLY));
    for (int i = 0; i < 150; i++) {
        sprintf(buffer, "a rather long name, number %d", i);
        close(openat(made, buffer, O_CREAT | O_WRONLY, 0644));
    }
    DIR *folder = fdopendir(dup(made));
    int removed = 0, left = 0;
    for (struct dirent *entry; (entry = readdir(folder));)
        removed += entry->d_name[0] == 'a' && !unlinkat(made, entry->d_name, 0);
    for (rewinddir(folder); readdir(folder);)
        left++;
    SHOW(1000 * removed + left);
    SHOW(chdir("data/text"));
    SHOW(fchdir(made) + chdir("deep") + contents("../../text"));
    SHOW(strlen(strstr(getcwd(buffer, sizeof buffer), "/data/")));
    list("..");
}

int main(void)
{
    names();
    reading_and_writing();
    mappings();
    folders();
}
