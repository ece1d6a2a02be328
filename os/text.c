/* See text.h. */
#include "os/text.h"

#include <iconv.h>
#include <string.h>

void text_repair(char *text) {
    iconv_t decoder = iconv_open("WCHAR_T", "UTF-8");
    if (decoder == (iconv_t)-1)
        return;
    for (size_t left_bytes = strlen(text); left_bytes;) {
        char decoded[1024], *end = decoded;
        iconv(decoder, &text, &left_bytes, &end, &(size_t){sizeof decoded});
        if (end == decoded)
            *text = '?';
    }
    iconv_close(decoder);
}
