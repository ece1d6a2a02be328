/* harrow-vm FILE [SIZE]: runs a program, in which the global `size` is SIZE. */
#include "vm.h"

#include <stdio.h>

enum { MAX_SOURCE_BYTES = 1 << 20 };

static int complain(const char *message) {
    fprintf(stderr, "harrow-vm: %s\n", message);
    return 1;
}

int main(int argc, char **argv) {
    static char source[MAX_SOURCE_BYTES];
    FILE *file = argc == 2 || argc == 3 ? fopen(argv[1], "r") : NULL;
    if (!file)
        return complain("usage: harrow-vm FILE [SIZE], with a file that can be read");
    size_t length = (size_t)snprintf(source, sizeof source, "(set size %.20s)", argc == 3 ? argv[2] : "1");
    length += fread(source + length, 1, sizeof source - length, file);
    fclose(file);
    if (length == sizeof source)
        return complain("the file is larger than 1 MiB");

    struct vm *vm = vm_open(NULL, NULL);
    int status = vm && vm_run(vm, source) ? 0 : complain(vm_error());
    if (vm)
        vm_close(vm);
    return status;
}
