/* Each scope is a list of bindings, newest first, and is searched before the scope around it. */
#include "scope.h"

struct scope *new_scope(struct lisp *lisp, struct scope *outer) {
    value *kept_outer = keep(lisp, outer);
    struct scope *scope = new_object(lisp, SCOPE);
    scope->outer = *kept_outer;
    return release(lisp, kept_outer, scope);
}

void define_variable(struct lisp *lisp, struct scope *scope, value name, value contents) {
    struct symbol *symbol = expect(lisp, SYMBOL, name);
    if (symbol->form)
        fail(lisp, "%s is a special form, and cannot be a variable", symbol_name(symbol));
    if (!scope) {
        harrow_store(lisp->thread, &symbol->global, contents);
        return;
    }
    value *kept_scope = keep(lisp, scope), *kept_name = keep(lisp, name);
    value *kept_contents = keep(lisp, contents);
    struct binding *binding = new_object(lisp, BINDING);
    scope = *kept_scope;
    binding->name = *kept_name;
    binding->contents = *kept_contents;
    binding->next = scope->bindings;
    harrow_store(lisp->thread, &scope->bindings, binding);
    release(lisp, kept_scope, NOTHING);
}

value *find_variable(struct lisp *lisp, struct scope *scope, struct symbol *name) {
    for (; scope; scope = scope->outer) {
        for (struct binding *binding = scope->bindings; binding; binding = binding->next) {
            if (binding->name == name)
                return &binding->contents;
        }
    }
    if (name->global == UNDEFINED)
        fail(lisp, "%s is not defined", symbol_name(name));
    return &name->global;
}
