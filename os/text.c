/* See text.h. */
#include "os/text.h"
#include "os/fork_hooks.h"

#include <iconv.h>
#include <string.h>

void text_repair(char *text) {
    fork_hold_off();
    iconv_t decoder = iconv_open("WCHAR_T", "UTF-8");
    for (size_t left_bytes = strlen(text); decoder != (iconv_t)-1 && left_bytes;) {
        char decoded[1024], *end = decoded;
        iconv(decoder, &text, &left_bytes, &end, &(size_t){sizeof decoded});
        if (end == decoded)
            *text = '?';
    }
    if (decoder != (iconv_t)-1)
        iconv_close(decoder);
    fork_allow();
}
