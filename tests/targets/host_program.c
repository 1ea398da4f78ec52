/* A C program that loads Pythons as plug-ins. Its arguments are steps:
 *   load PATH   dlopen a libpython      start   start the one loaded last
 *   run CODE    run Python code in it   stop    shut it down
 *   wait        report, and wait for a line of input */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static void call(void *library, const char *name, const char *argument)
{
    ((void (*)(const char *))dlsym(library, name))(argument);
}

int main(int count, char **steps)
{
    void *library = NULL;
    for (int i = 1; i < count; i++) {
        if (strcmp(steps[i], "load") == 0) {
            library = dlopen(steps[++i], RTLD_NOW | RTLD_LOCAL);
        } else if (strcmp(steps[i], "wait") == 0) {
            puts("true");
            fflush(stdout);
            getchar();
        } else if (strcmp(steps[i], "run") == 0) {
            call(library, "PyRun_SimpleString", steps[++i]);
        } else {
            call(library, strcmp(steps[i], "start") == 0 ? "Py_Initialize" : "Py_Finalize", NULL);
        }
    }
    return 0;
}
