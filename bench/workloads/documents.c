/* documents: a small search engine, for a mix of shapes and lifetimes that the other workloads lack. Text is
 * cut into words, which are interned in a hash table that grows. Documents live in a persistent tree, and
 * queries read its older versions. Tokens die at once, answers and versions in middle age, and documents and
 * words at any age. Each worker has a store of its own. */
#include "bench/workload.h"
#include "bench/workloads/worker.h"

#include <string.h>

enum {
    MIN_WORDS = 4,
    MAX_WORDS = 24,
    MAX_WORD_BYTES = 16,
    LETTERS = 26,
    FIRST_CAPACITY = 4,
    VOCABULARY_PER_DOCUMENT = 4,
    EDITS_PER_QUERY = 4,
    MAX_HITS = 4,
    EDITS_PER_VERSION = 256,
    KEPT_VERSIONS = 32,
    KEPT_ANSWERS = 2048,
};

static const struct dimensions {
    uint64_t documents;
    uint64_t edits;
} dimensions[SIZE_COUNT] = {[SIZE_SMALL] = {1 << 10, 1 << 13}, [SIZE_STD] = {1 << 15, 1 << 18}};

/* A growable array, of bytes or of references. */
struct vector {
    harrow_object header;
    harrow_array *storage;
    size_t count;
};

struct word {
    harrow_object header;
    struct word *next_in_bucket;
    harrow_array *spelling;
    struct vector *mentions; /* bytes that hold the uint32_t keys of documents, the newest last */
    uint64_t hash;
    uint64_t uses; /* by current documents; at 0 the word leaves the table */
};

struct document {
    harrow_object header;
    harrow_array *text;
    struct vector *words;
};

/* A node of a treap. It never changes: an edit copies the path to it. */
struct node {
    harrow_object header;
    struct node *left, *right;
    struct document *document;
    uint32_t key, priority;
};

#define TYPE_SPEC(tag, ...)                                                                                  \
    {                                                                                                        \
        .size = sizeof(harrow_type_spec), .name = #tag, .bytes = sizeof(struct tag),                         \
        .reference_offsets = (const size_t[]){__VA_ARGS__},                                                  \
        .reference_count = sizeof((const size_t[]){__VA_ARGS__}) / sizeof(size_t),                           \
    }

static const harrow_type_spec vector_spec = TYPE_SPEC(vector, offsetof(struct vector, storage));
static const harrow_type_spec word_spec =
    TYPE_SPEC(word, offsetof(struct word, next_in_bucket), offsetof(struct word, spelling),
              offsetof(struct word, mentions));
static const harrow_type_spec document_spec =
    TYPE_SPEC(document, offsetof(struct document, text), offsetof(struct document, words));
static const harrow_type_spec node_spec = TYPE_SPEC(
    node, offsetof(struct node, left), offsetof(struct node, right), offsetof(struct node, document));

/* Lives on its worker's stack, which makes its references roots. */
struct store {
    struct worker *worker;
    const harrow_type *bytes_type, *references_type, *vector_type, *word_type, *document_type;
    uint64_t generator;
    uint64_t key_count;
    harrow_array *buckets; /* a power of two of them */
    size_t word_count;
    struct node *root;
    struct node **versions;
    struct vector **answers;
};

static const harrow_type *define_type(struct worker *worker, const harrow_type_spec *spec) {
    harrow_error error;
    const harrow_type *type = harrow_define_type(worker->run->heap, spec, &error);
    if (!type)
        worker_fail(worker, error.message);
    return type;
}

static void *counted_object(struct store *store, const harrow_type *type) {
    count_work(WORK_NEW_OBJECT, 1);
    void *object = harrow_new(store->worker->thread, type);
    if (!object)
        worker_fail_allocation(store->worker);
    store->worker->allocations++;
    return object;
}

static harrow_array *counted_array(struct store *store, const harrow_type *type, size_t length) {
    store->worker->allocations++;
    return new_array(store->worker, type, length);
}

static uint64_t draw(struct store *store, uint64_t bound) {
    return high_half_below(next_random(&store->generator), bound);
}

/* Low numbers come up more often. */
static uint64_t draw_skewed(struct store *store, uint64_t bound) {
    return draw(store, draw(store, bound) + 1);
}

static uint64_t scramble(uint64_t number) {
    return next_random(&number);
}

static uint64_t hash_bytes(const char *bytes, size_t count) {
    uint64_t hash = 0;
    count_work(WORK_TEXT_BYTE, count);
    for (size_t i = 0; i < count; i++)
        hash = mix(hash, (uint8_t)bytes[i]);
    return scramble(hash);
}

static harrow_array *new_string(struct store *store, const char *bytes, size_t count) {
    harrow_array *string = counted_array(store, store->bytes_type, count);
    memcpy(harrow_elements(string), bytes, count);
    return string;
}

/* Vectors */

static struct vector *new_vector(struct store *store, const harrow_type *storage_type) {
    harrow_array *storage = counted_array(store, storage_type, FIRST_CAPACITY);
    struct vector *vector = counted_object(store, store->vector_type);
    vector->storage = storage;
    return vector;
}

static void *elements_of(const struct vector *vector) {
    return harrow_elements(vector->storage);
}

/* Moves the newest `kept` elements to new storage. */
static void reallocate(struct store *store, struct vector *vector, size_t kept, size_t capacity) {
    harrow_array *storage = counted_array(store, vector->storage->type, capacity);
    if (!harrow_copy(store->worker->thread, storage, 0, vector->storage, vector->count - kept, kept))
        worker_fail(store->worker, "a vector is corrupt");
    harrow_store(store->worker->thread, &vector->storage, storage);
    vector->count = kept;
}

/* Returns the index of the first new element. */
static size_t extend(struct store *store, struct vector *vector, size_t added) {
    if (vector->count + added > harrow_length(vector->storage))
        reallocate(store, vector, vector->count, 2 * vector->count + added);
    vector->count += added;
    return vector->count - added;
}

static void append_bytes(struct store *store, struct vector *vector, const void *bytes, size_t count) {
    size_t index = extend(store, vector, count);
    memcpy((char *)elements_of(vector) + index, bytes, count);
}

static void append_reference(struct store *store, struct vector *vector, void *reference) {
    size_t index = extend(store, vector, 1);
    harrow_store(store->worker->thread, (void **)elements_of(vector) + index, reference);
}

/* The table of words */

static struct word **bucket_for(harrow_array *buckets, uint64_t hash) {
    return (struct word **)harrow_elements(buckets) + (hash & (harrow_length(buckets) - 1));
}

static void link_word(harrow_thread *thread, harrow_array *buckets, struct word *word) {
    struct word **bucket = bucket_for(buckets, word->hash);
    harrow_store(thread, &word->next_in_bucket, *bucket);
    harrow_store(thread, bucket, word);
}

static void double_buckets(struct store *store) {
    harrow_thread *thread = store->worker->thread;
    size_t old_count = harrow_length(store->buckets);
    harrow_array *buckets = counted_array(store, store->references_type, 2 * old_count);
    for (size_t i = 0; i < old_count; i++) {
        for (struct word *word = *bucket_for(store->buckets, i), *next; word; word = next) {
            next = word->next_in_bucket;
            link_word(thread, buckets, word);
        }
        harrow_safepoint(thread);
    }
    store->buckets = buckets;
}

static struct word *intern(struct store *store, harrow_array *token) {
    size_t length = harrow_length(token);
    uint64_t hash = hash_bytes(harrow_elements(token), length);
    for (struct word *word = *bucket_for(store->buckets, hash); word; word = word->next_in_bucket)
        if (word->hash == hash && harrow_length(word->spelling) == length &&
            memcmp(harrow_elements(word->spelling), harrow_elements(token), length) == 0)
            return word;

    if (++store->word_count > harrow_length(store->buckets))
        double_buckets(store);
    struct vector *mentions = new_vector(store, store->bytes_type);
    struct word *word = counted_object(store, store->word_type);
    word->spelling = token;
    word->mentions = mentions;
    word->hash = hash;
    link_word(store->worker->thread, store->buckets, word);
    return word;
}

static void use_word(struct store *store, struct word *word, uint32_t key) {
    size_t useful_bytes = ++word->uses * sizeof key;
    if (word->mentions->count > 2 * useful_bytes)
        reallocate(store, word->mentions, useful_bytes, 2 * useful_bytes);
    append_bytes(store, word->mentions, &key, sizeof key);
}

static void release_word(struct store *store, struct word *word) {
    if (--word->uses > 0)
        return;
    struct word **link = bucket_for(store->buckets, word->hash);
    while (*link != word)
        link = &(*link)->next_in_bucket;
    harrow_store(store->worker->thread, link, word->next_in_bucket);
    harrow_store(store->worker->thread, &word->next_in_bucket, NULL);
    store->word_count--;
}

/* The tree of documents */

static struct node *copy_node(struct store *store, const struct node *model, struct node *left,
                              struct node *right) {
    struct node *node = counted_object(store, store->worker->object_type);
    node->left = left;
    node->right = right;
    node->document = model->document;
    node->key = model->key;
    node->priority = model->priority;
    return node;
}

static struct node *with_entry(struct store *store, const struct node *tree, const struct node *entry) {
    if (!tree)
        return copy_node(store, entry, NULL, NULL);
    if (entry->key == tree->key)
        return copy_node(store, entry, tree->left, tree->right);
    if (entry->key < tree->key) {
        struct node *left = with_entry(store, tree->left, entry);
        if (left->priority <= tree->priority)
            return copy_node(store, tree, left, tree->right);
        return copy_node(store, left, left->left, copy_node(store, tree, left->right, tree->right));
    }
    struct node *right = with_entry(store, tree->right, entry);
    if (right->priority <= tree->priority)
        return copy_node(store, tree, tree->left, right);
    return copy_node(store, right, copy_node(store, tree, tree->left, right->left), right->right);
}

static struct document *find_document(const struct node *tree, uint32_t key) {
    while (tree && tree->key != key)
        tree = key < tree->key ? tree->left : tree->right;
    return tree ? tree->document : NULL;
}

/* Edits and queries */

/* Each word ends with a space. A few are very common and most are rare, as in a language. */
static harrow_array *write_text(struct store *store) {
    char text[MAX_WORDS * MAX_WORD_BYTES];
    size_t length = 0;
    for (uint64_t left = MIN_WORDS + draw(store, MAX_WORDS - MIN_WORDS + 1); left > 0; left--) {
        uint64_t vocabulary = VOCABULARY_PER_DOCUMENT * store->key_count >> draw(store, 16);
        uint64_t letters = scramble(draw(store, vocabulary));
        for (letters >>= letters % 48; letters > 0; letters /= LETTERS)
            text[length++] = (char)('a' + letters % LETTERS);
        text[length++] = ' ';
    }
    return new_string(store, text, length);
}

static struct document *parse_document(struct store *store, harrow_array *text, uint32_t key) {
    struct vector *words = new_vector(store, store->references_type);
    const char *letters = harrow_elements(text);
    for (size_t start = 0, end = 0; end < harrow_length(text); end++) {
        if (letters[end] != ' ')
            continue;
        struct word *word = intern(store, new_string(store, letters + start, end - start));
        use_word(store, word, key);
        append_reference(store, words, word);
        start = end + 1;
    }
    struct document *document = counted_object(store, store->document_type);
    document->text = text;
    document->words = words;
    return document;
}

static struct word *word_at(const struct document *document, size_t index) {
    return ((struct word **)elements_of(document->words))[index];
}

static struct document *edit(struct store *store) {
    uint32_t key = (uint32_t)draw_skewed(store, store->key_count);
    struct node entry = {.key = key, .priority = (uint32_t)scramble(key)};
    entry.document = parse_document(store, write_text(store), key);
    const struct document *old = find_document(store->root, key);
    for (size_t i = 0; old && i < old->words->count; i++)
        release_word(store, word_at(old, i));
    store->root = with_entry(store, store->root, &entry);
    return entry.document;
}

/* Quotes, as they were in `version`, the latest documents to mention the word. */
static struct vector *query(struct store *store, const struct word *word, const struct node *version) {
    struct vector *answer = new_vector(store, store->bytes_type);
    const uint32_t *keys = elements_of(word->mentions);
    size_t count = word->mentions->count / sizeof *keys;
    for (size_t i = count > MAX_HITS ? count - MAX_HITS : 0; i < count; i++) {
        const struct document *hit = find_document(version, keys[i]);
        if (!hit)
            continue;
        harrow_array *heading = word_at(hit, 0)->spelling;
        append_bytes(store, answer, harrow_elements(heading), harrow_length(heading));
        append_bytes(store, answer, harrow_elements(hit->text), harrow_length(hit->text));
    }
    return answer;
}

static uint64_t read_answer(const struct vector *answer) {
    return answer ? hash_bytes(elements_of(answer), answer->count) : 0;
}

/* Returns the hash of the new answer and of the one that it displaces. */
static uint64_t query_and_keep(struct store *store, const struct document *topic) {
    const struct word *word = word_at(topic, draw(store, topic->words->count));
    struct vector *answer = query(store, word, store->versions[draw(store, KEPT_VERSIONS)]);
    struct vector **slot = &store->answers[draw(store, KEPT_ANSWERS)];
    uint64_t hash = mix(read_answer(answer), read_answer(*slot));
    harrow_store(store->worker->thread, slot, answer);
    return hash;
}

static void open_store(struct store *store, struct worker *worker) {
    const struct run *run = worker->run;
    *store = (struct store){
        .worker = worker,
        .bytes_type = harrow_byte_array_type(run->heap),
        .references_type = harrow_reference_array_type(run->heap),
        .vector_type = define_type(worker, &vector_spec),
        .word_type = define_type(worker, &word_spec),
        .document_type = define_type(worker, &document_spec),
        .generator = worker_seed(worker),
        .key_count = dimensions[run->size].documents * run->scale / run->threads,
    };
    store->buckets = counted_array(store, store->references_type, FIRST_CAPACITY);
    store->versions = harrow_elements(counted_array(store, store->references_type, KEPT_VERSIONS));
    store->answers = harrow_elements(counted_array(store, store->references_type, KEPT_ANSWERS));
}

static void edit_and_query(struct worker *worker) {
    uint64_t edits =
        scaled_operations(worker->run, dimensions[worker->run->size].edits) / worker->run->threads;
    struct store store;
    open_store(&store, worker);
    for (uint64_t i = 0; i < edits; i++) {
        const struct document *document = edit(&store);
        if (i % EDITS_PER_QUERY == 0)
            worker->checksum = mix(worker->checksum, query_and_keep(&store, document));
        if (i % EDITS_PER_VERSION == 0) {
            harrow_store(worker->thread, &store.versions[i / EDITS_PER_VERSION % KEPT_VERSIONS], store.root);
            worker_report(worker, i, edits);
        }
    }
    worker->checksum = mix(worker->checksum, store.word_count);
}

static void run_documents(struct worker *leader) {
    worker_fork_and_join(leader, edit_and_query);
}

const struct workload documents_workload = {
    .name = "documents",
    .summary = "strings, growing tables and a persistent tree; all lifetimes",
    .threading = THREADING_CHANGES_CHECKSUM,
    .object_type = &node_spec,
    .checksums.one_thread = {[SIZE_SMALL] = 0x6f8771052de978f0, [SIZE_STD] = 0x90743fafe7393cde},
    .checksums.two_threads = {[SIZE_SMALL] = 0x08e6a76e11f3e502, [SIZE_STD] = 0xf16854118b6fc11c},
    .run = run_documents,
};
