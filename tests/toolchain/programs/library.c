// Library calls whose arguments hold pointers.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

static void on_signal(int number, siginfo_t *information, void *context) {
    (void)context;
    printf("signal %d %d\n", number, information->si_pid == getpid());
}

static void say_goodbye(void) {
    puts("goodbye");
}

static void use_descriptors(void) {
    int ends[2];
    if (pipe(ends))
        abort();
    const struct iovec parts[] = {{"first ", 6}, {"line\nsecond\n", 12}};
    printf("%zd %d\n", writev(ends[1], parts, 2), fcntl(ends[0], F_GETFD));
    close(ends[1]);
    FILE *stream = fdopen(ends[0], "r");
    if (!stream)
        abort();
    char *line = NULL;
    size_t size = 0;
    while (getline(&line, &size, stream) > 0)
        fputs(line, stdout);
    free(line);
    fclose(stream);
    const int missing = open("/no/such/file", O_RDONLY);
    printf("%d %s\n", missing, strerror(errno));
}

int main(int count, char **arguments, char **environment) {
    atexit(say_goodbye);
    printf("%d %d %d\n", count, arguments[count] == NULL, strchr(environment[0], '=') != NULL);

    const struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO};
    struct sigaction previous;
    sigaction(SIGUSR1, &action, NULL);
    raise(SIGUSR1);
    sigaction(SIGUSR1, NULL, &previous);
    printf("%d\n", previous.sa_sigaction == on_signal);

    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    if (getaddrinfo("127.0.0.1", "80", &hints, &found))
        abort();
    printf("%s %d\n", inet_ntoa(((struct sockaddr_in *)found->ai_addr)->sin_addr), !found->ai_next);
    freeaddrinfo(found);

    char text[40];
    struct tm *moment = gmtime(&(time_t){1000000000});
    strftime(text, sizeof text, "%F %T %Z", moment);
    printf("%s %s %ld\n", text, moment->tm_zone, (long)timegm(moment));

    char *end = NULL;
    const long number = strtol("42 rest", &end, 10);
    printf("%ld%s %d %c\n", number, end, isalpha(end[1]) != 0, toupper(end[1]));
    for (char *word = strtok(text, "-: "); word; word = strtok(NULL, "-: "))
        printf("[%s]", word);
    use_descriptors();
    return 3;
}
