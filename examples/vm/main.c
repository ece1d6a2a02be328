/* harrow-vm FILE [SIZE]: runs a program, in which the global `size` is SIZE. */
#include "vm.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_SOURCE_BYTES = 1 << 20 };

void fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("harrow-vm: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(1);
}

int main(int argc, char **argv) {
    static struct vm vm;
    static char source[MAX_SOURCE_BYTES];
    FILE *file = argc == 2 || argc == 3 ? fopen(argv[1], "r") : NULL;
    if (!file)
        fail("usage: harrow-vm FILE [SIZE], with a file that can be read");
    size_t length = (size_t)snprintf(source, sizeof source, "(set size %.20s)", argc == 3 ? argv[2] : "1");
    if (length + fread(source + length, 1, sizeof source - length, file) == sizeof source)
        fail("%s is larger than 1 MiB", argv[1]);
    fclose(file);

    vm.top = vm.stack;
    memory_open(&vm);
    run(&vm, compile(&vm, source));
    memory_close(&vm);
    while (vm.function_count > 0)
        free(vm.functions[--vm.function_count]);
    return 0;
}
