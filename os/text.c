/* See text.h. */
#include "os/text.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* 0 if no character begins here. The C library's decoder is no judge, since it takes values beyond Unicode.
 */
static size_t character_bytes(const unsigned char *at) {
    static const uint32_t least_of_length[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    if (*at < 0xC0 || *at >= 0xF8)
        return *at < 0x80;
    size_t length = *at < 0xE0 ? 2 : *at < 0xF0 ? 3 : 4;
    uint32_t value = *at & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xC0) != 0x80)
            return 0;
        value = value << 6 | (at[i] & 0x3FU);
    }
    bool is_surrogate = value >= 0xD800 && value <= 0xDFFF;
    return value >= least_of_length[length] && value <= 0x10FFFF && !is_surrogate ? length : 0;
}

void text_repair(char *text) {
    while (*text) {
        size_t length = character_bytes((const unsigned char *)text);
        if (length)
            text += length;
        else
            *text++ = '?';
    }
}
