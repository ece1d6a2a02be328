/* Edit distance between short names. No state; any thread. */
#include "config/spelling.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* Well above the longest name, so a word that is cut to this length is unrelated to every one. */
enum { MAX_LETTERS = 40, LETTERS_PER_SLIP = 6 };

struct word {
    char letters[MAX_LETTERS];
    unsigned length;
};

static struct word word_of(const char *text) {
    struct word word = {0};
    for (; *text && word.length < MAX_LETTERS; text++) {
        if (!strchr("_- ", *text))
            word.letters[word.length++] = (char)tolower((unsigned char)*text);
    }
    return word;
}

static unsigned lesser(unsigned a, unsigned b) {
    return a < b ? a : b;
}

static unsigned edit_distance(const struct word *a, const struct word *b) {
    unsigned cost[MAX_LETTERS + 1][MAX_LETTERS + 1]; /* from a's first i letters to b's first j */
    for (unsigned i = 0; i <= MAX_LETTERS; i++)
        cost[i][0] = cost[0][i] = i;
    for (unsigned i = 1; i <= a->length; i++) {
        for (unsigned j = 1; j <= b->length; j++) {
            unsigned changed = cost[i - 1][j - 1] + (a->letters[i - 1] != b->letters[j - 1]);
            cost[i][j] = lesser(changed, lesser(cost[i - 1][j], cost[i][j - 1]) + 1);
            bool swapped = i > 1 && j > 1 && a->letters[i - 1] == b->letters[j - 2] &&
                           a->letters[i - 2] == b->letters[j - 1];
            if (swapped)
                cost[i][j] = lesser(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a->length][b->length];
}

unsigned spelling_slips(const char *typed, const char *intended) {
    struct word attempt = word_of(typed);
    struct word target = word_of(intended);
    unsigned allowed = 1 + target.length / LETTERS_PER_SLIP;
    if (attempt.length > target.length + allowed || target.length > attempt.length + allowed)
        return SPELLING_UNRELATED;
    unsigned slips = edit_distance(&attempt, &target);
    return slips <= allowed ? slips : SPELLING_UNRELATED;
}

bool spelling_is_typo(const char *typed, const char *intended) {
    return strcasecmp(typed, intended) != 0 && spelling_slips(typed, intended) != SPELLING_UNRELATED;
}

bool spelling_has_prefix(const char *text, const char *prefix) {
    return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

const char *spelling_skip_prefix(const char *text, const char *prefix) {
    return spelling_has_prefix(text, prefix) ? text + strlen(prefix) : text;
}
