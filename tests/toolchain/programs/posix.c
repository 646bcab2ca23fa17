// Calls into the corners of C17 and POSIX that have pointers in memory.

#define _GNU_SOURCE

#include <complex.h>
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <getopt.h>
#include <glob.h>
#include <grp.h>
#include <iconv.h>
#include <inttypes.h>
#include <libgen.h>
#include <locale.h>
#include <malloc.h>
#include <math.h>
#include <netinet/in.h>
#include <pwd.h>
#include <regex.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

static void options(void) {
    char *words[] = {"tool", "file", "-n", "3", "--name=x", "--quick", NULL};
    int quick = 0;
    const struct option known[] = {
        {"name", required_argument, NULL, 'N'}, {"quick", no_argument, &quick, 7}, {0}};
    for (int option = 0; (option = getopt_long(6, words, "n:", known, NULL)) != -1;)
        printf("option %d %s\n", option, optarg ? optarg : "-");
    printf("rest %d %s %d\n", optind, words[optind], quick);
}

static void environment(void) {
    setenv("POSIX_TEST", "first", 1);
    for (char **each = environ; *each; each++)
        if (strncmp(*each, "POSIX_TEST=", 11) == 0)
            puts(*each);
    char *own[] = {"POSIX_TEST=second", "TZ=EST5EDT", NULL};
    char **usual = environ;
    environ = own;
    puts(getenv("POSIX_TEST"));
    tzset();
    printf("%s %s %ld\n", tzname[0], tzname[1], timezone);
    fflush(stdout);
    pid_t child = 0;
    char *command[] = {"sh", "-c", "echo child $POSIX_TEST; exit 3", NULL};
    siginfo_t ending;
    posix_spawn(&child, "/bin/sh", NULL, NULL, command, environ);
    waitid(P_PID, (id_t)child, &ending, WEXITED);
    printf("status %d\n", ending.si_status);
    environ = usual;
}

static void records(void) {
    printf("%s %s %s\n", getpwuid(0)->pw_name, getpwnam("root")->pw_dir, getgrgid(0)->gr_name);
    struct passwd user;
    struct passwd *found = NULL;
    char buffer[1024];
    getpwuid_r(0, &user, buffer, sizeof buffer, &found);
    printf("%d %s\n", found == &user, user.pw_name);
    const struct lconv *numbers = localeconv();
    printf("%s|%s|%d\n", numbers->decimal_point, numbers->negative_sign, numbers->int_n_sign_posn);
    struct utsname system;
    uname(&system);
    printf("%s %d\n", system.sysname, in6addr_loopback.s6_addr[15]);
}

static void text(void) {
    wchar_t wide[32];
    wchar_t word[8];
    int number = 0;
    swprintf(wide, 32, L"%ls %d %s", L"wide", 42, "bytes");
    swscanf(wide, L"%ls %d", word, &number);
    printf("%ls|%ls|%d|%ls\n", wide, wcscat(word, L"r"), number, wcschr(wide, L'4'));
    const char *cursor = "abcdef";
    printf("%zu ", mbsrtowcs(wide, &cursor, 4, NULL));
    puts(cursor);

    iconv_t converter = iconv_open("UTF-16LE", "UTF-8");
    char source[] = "hi";
    char target[8];
    char *from = source;
    char *to = target;
    size_t left = 2;
    size_t room = sizeof target;
    iconv(converter, &from, &left, &to, &room);
    printf("%td %zu %c\n", to - target, room, to[-2]);
    iconv_close(converter);

    regex_t pattern;
    regmatch_t groups[3];
    regcomp(&pattern, "([a-z]+)=([0-9]+)", REG_EXTENDED);
    printf("%zu %d ", pattern.re_nsub, regexec(&pattern, " key=12", 3, groups, 0));
    printf("%d-%d\n", groups[2].rm_so, groups[2].rm_eo);
    regfree(&pattern);

    char *grown = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&grown, &size);
    fprintf(stream, "%" PRIxPTR, (uintptr_t)0xbeef);
    fclose(stream);
    printf("%s %zu %d\n", grown, size, malloc_usable_size(grown) > size);
    free(grown);

    struct tm date = {0};
    printf("%s ", strptime("2024-02-29 rest", "%Y-%m-%d ", &date));
    printf("%d\n", date.tm_yday);
}

static int count_file(const char *path, const struct stat *status, int kind, struct FTW *place) {
    if (kind == FTW_F && path[place->base] == 'b')
        printf("walked %s %ld\n", path + place->base, (long)status->st_mtime);
    return 0;
}

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

static void files(void) {
    char folder[] = "/tmp/posix-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0)
        err(1, "%s", folder);
    close(creat("b.txt", 0600));
    close(creat("a.txt", 0600));
    utimes("b.txt", (struct timeval[]){{1, 0}, {86400, 0}});
    glob_t found;
    glob("*.txt", 0, NULL, &found);
    printf("%zu %s %d\n", found.gl_pathc, found.gl_pathv[1], found.gl_pathv[2] == NULL);
    globfree(&found);
    struct dirent **entries = NULL;
    for (int left = scandir(".", &entries, is_visible, alphasort); left-- > 0; free(entries[left]))
        puts(entries[left]->d_name);
    free(entries);
    nftw(".", count_file, 4, 0);
    unlink("a.txt");
    unlink("b.txt");
    rmdir(folder);
    puts(dirname(folder));
}

static void messages(void) {
    int ends[2];
    socketpair(AF_UNIX, SOCK_DGRAM, 0, ends);
    struct iovec parts[] = {{"left", 4}, {"right", 6}};
    sendmsg(ends[0], &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, 0);
    char head[3];
    char rest[16];
    struct iovec into[] = {{head, sizeof head}, {rest, sizeof rest}};
    printf("%zd ", recvmsg(ends[1], &(struct msghdr){.msg_iov = into, .msg_iovlen = 2}, 0));
    puts(rest);
}

static void mappings(void) {
    char **slots = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    slots[3] = "moved with its page";
    slots = mremap(slots, 4096, 1 << 20, MREMAP_MAYMOVE);
    slots[5000] = slots[3];
    puts(slots[5000]);
    printf("%d\n", munmap(slots, 1 << 20));
}

static int doubled(void *number) {
    return 2 * *(int *)number;
}

static int by_remainder(const void *left, const void *right, void *divisor) {
    return *(const int *)left % *(int *)divisor - *(const int *)right % *(int *)divisor;
}

static void numbers(void) {
    thrd_t thread = 0;
    int number = 21;
    thrd_create(&thread, doubled, &number);
    thrd_join(thread, &number);
    int values[] = {44, 43, 84};
    qsort_r(values, 3, sizeof *values, by_remainder, &number);
    printf("%d %d\n", number, values[0]);
    const volatile double square = -4;
    const double complex root = csqrt(square);
    printf("%g %g %Lg %jd\n", cimag(root), cabs(cpow(root, root)),
           powl(square, 3) + strtold("1.5", NULL), imaxdiv(17, 5).rem);
}

int main(void) {
    options();
    environment();
    records();
    text();
    files();
    messages();
    mappings();
    numbers();
}
