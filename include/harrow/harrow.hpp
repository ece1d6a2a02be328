// Scoped forms of the calls that come in pairs, for C++11 and later. Nothing here throws.
#ifndef HARROW_HARROW_HPP
#define HARROW_HARROW_HPP

#include <harrow/harrow.h>

#include <memory>

namespace harrow {

struct release {
    void operator()(harrow_heap *heap) const {
        harrow_destroy(heap);
    }
    void operator()(harrow_thread *thread) const {
        harrow_detach(thread);
    }
    void operator()(harrow_handle *handle) const {
        harrow_handle_free(handle);
    }
};

using heap = std::unique_ptr<harrow_heap, release>;
using attachment = std::unique_ptr<harrow_thread, release>;

// An exact root. It is a frame, so it can only be a local variable.
template <class T> class root {
  public:
    explicit root(harrow_thread *thread, T *object = nullptr) : thread_(thread), object_(object) {
        harrow_push_frame(thread, &frame_, &object_, 1);
    }
    ~root() {
        harrow_pop_frame(thread_, &frame_);
    }
    root(const root &) = delete;
    root &operator=(const root &) = delete;

    root &operator=(T *object) {
        object_ = object;
        return *this;
    }
    T *get() const {
        return object_;
    }
    T *operator->() const {
        return object_;
    }

  private:
    harrow_thread *thread_;
    T *object_;
    harrow_frame frame_;
};

// The same for a value of the heap's format.
class value_root {
  public:
    value_root(harrow_thread *thread, uint64_t value) : thread_(thread), value_(value) {
        harrow_push_value_frame(thread, &frame_, &value_, 1);
    }
    ~value_root() {
        harrow_pop_frame(thread_, &frame_);
    }
    value_root(const value_root &) = delete;
    value_root &operator=(const value_root &) = delete;

    value_root &operator=(uint64_t value) {
        value_ = value;
        return *this;
    }
    uint64_t get() const {
        return value_;
    }

  private:
    harrow_thread *thread_;
    uint64_t value_;
    harrow_frame frame_;
};

// Owns a handle, and can be moved. It is false if it is empty, as after a failure to make it.
template <class T> class handle {
  public:
    handle() = default;
    handle(harrow_thread *thread, T *object, harrow_handle_kind kind = HARROW_HANDLE_STRONG)
        : handle_(harrow_handle_new(thread, kind, object)) {}

    explicit operator bool() const {
        return handle_ != nullptr;
    }
    T *get() const {
        return static_cast<T *>(harrow_handle_get(handle_.get()));
    }
    T *operator->() const {
        return get();
    }
    void set(T *object) {
        harrow_handle_set(handle_.get(), object);
    }

  private:
    std::unique_ptr<harrow_handle, release> handle_;
};

class blocking_region {
  public:
    explicit blocking_region(harrow_thread *thread) : thread_(thread) {
        harrow_blocking_begin(thread);
    }
    ~blocking_region() {
        harrow_blocking_end(thread_);
    }
    blocking_region(const blocking_region &) = delete;
    blocking_region &operator=(const blocking_region &) = delete;

  private:
    harrow_thread *thread_;
};

// A call into a runtime that is a library. It is false if there was no memory to attach the thread.
class entry {
  public:
    explicit entry(harrow_heap *entered, unsigned flags = HARROW_ATTACH_CONSERVATIVE) {
        harrow_enter(entered, flags, &entry_);
    }
    ~entry() {
        harrow_leave(&entry_);
    }
    entry(const entry &) = delete;
    entry &operator=(const entry &) = delete;

    explicit operator bool() const {
        return entry_.thread != nullptr;
    }
    harrow_thread *thread() const {
        return entry_.thread;
    }

  private:
    harrow_entry entry_;
};

} // namespace harrow

#endif
