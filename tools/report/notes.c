/* See notes.h. */
#include "tools/report/notes.h"

#include <stdarg.h>
#include <stdio.h>

void notes_add(json_object *notes, const char *format, ...) {
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    json_object_array_add(notes, json_object_new_string(text));
}
