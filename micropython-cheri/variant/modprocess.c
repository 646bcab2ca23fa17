// The `_process` module: child processes behind pipes, for workloads that need more than one.

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "py/mphal.h"
#include "py/runtime.h"

enum { READ_END, WRITE_END };
enum { CANNOT_EXECUTE = 127 };

static void close_if_open(int descriptor) {
    if (descriptor >= 0) {
        close(descriptor);
    }
}

// Later children must not inherit either end, or this one would never see its input close.
static int open_private_pipe(int ends[2]) {
    if (pipe(ends) != 0) {
        return -1;
    }
    fcntl(ends[READ_END], F_SETFD, FD_CLOEXEC);
    fcntl(ends[WRITE_END], F_SETFD, FD_CLOEXEC);
    return 0;
}

// spawn([path, argument, ...]) gives the child's id, and descriptors for its input and its output.
// Its standard error is dropped, since a counting build would mix its records with the parent's.
static mp_obj_t process_spawn(mp_obj_t command) {
    size_t count;
    mp_obj_t *words;
    mp_obj_get_array(command, &count, &words);
    if (count == 0) {
        mp_raise_ValueError(MP_ERROR_TEXT("empty command"));
    }
    char **arguments = m_new0(char *, count + 1);
    for (size_t i = 0; i < count; i++) {
        arguments[i] = (char *)mp_obj_str_get_str(words[i]);
    }

    int input[2] = {-1, -1};
    int output[2] = {-1, -1};
    pid_t child = -1;
    if (open_private_pipe(input) == 0 && open_private_pipe(output) == 0) {
        child = fork();
    }
    if (child == 0) {
        dup2(input[READ_END], STDIN_FILENO);
        dup2(output[WRITE_END], STDOUT_FILENO);
        const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
        if (nowhere >= 0 && dup2(nowhere, STDERR_FILENO) >= 0) {
            execv(arguments[0], arguments);
        }
        _exit(CANNOT_EXECUTE);
    }
    const int cause = errno;
    close_if_open(input[READ_END]);
    close_if_open(output[WRITE_END]);
    if (child < 0) {
        close_if_open(input[WRITE_END]);
        close_if_open(output[READ_END]);
        mp_raise_OSError(cause);
    }
    const mp_obj_t items[] = {MP_OBJ_NEW_SMALL_INT(child), MP_OBJ_NEW_SMALL_INT(input[WRITE_END]),
                              MP_OBJ_NEW_SMALL_INT(output[READ_END])};
    return mp_obj_new_tuple(MP_ARRAY_SIZE(items), items);
}
static MP_DEFINE_CONST_FUN_OBJ_1(process_spawn_obj, process_spawn);

// wait(id) gives the child's exit status, or minus the signal that ended it.
static mp_obj_t process_wait(mp_obj_t id) {
    const pid_t child = (pid_t)mp_obj_get_int(id);
    int status;
    pid_t ended;
    MP_HAL_RETRY_SYSCALL(ended, waitpid(child, &status, 0), mp_raise_OSError(err));
    return MP_OBJ_NEW_SMALL_INT(WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status));
}
static MP_DEFINE_CONST_FUN_OBJ_1(process_wait_obj, process_wait);

static const mp_rom_map_elem_t process_globals_table[] = {
    {MP_ROM_QSTR(MP_QSTR___name__), MP_ROM_QSTR(MP_QSTR__process)},
    {MP_ROM_QSTR(MP_QSTR_spawn), MP_ROM_PTR(&process_spawn_obj)},
    {MP_ROM_QSTR(MP_QSTR_wait), MP_ROM_PTR(&process_wait_obj)},
};
static MP_DEFINE_CONST_DICT(process_globals, process_globals_table);

const mp_obj_module_t mp_module_process = {
    .base = {&mp_type_module},
    .globals = (mp_obj_dict_t *)&process_globals,
};
MP_REGISTER_MODULE(MP_QSTR__process, mp_module_process);
