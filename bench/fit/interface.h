// What the tool's Python calls. library.py reads these declarations, and documents them as methods.
//
// A function returns an og_status, and og_last_error has the message. The last parameter gives the
// result: text for og_text_release, or an object for og_fit_release. An object must outlive those
// that are made from it. Lists are text with an item on each line, in the forms of notation.h.
#pragma once

#include <cstddef>

struct og_fit_object;

#pragma GCC visibility push(default)
extern "C" {

void og_fit_release(struct og_fit_object* object);

// With no device.

int og_fit_numbers(const char* target, char** names_and_values);
int og_fit_schedule(const char* recipe, const char* call, const char* target,
                    struct og_fit_object** scheduled);
int og_fit_kernels(struct og_fit_object* scheduled, char** cycles_and_names);
int og_fit_candidates(struct og_fit_object* scheduled, const char* kernel, size_t count,
                      char** placements);
int og_fit_price_list(struct og_fit_object* scheduled, const char* kernel, const char* placements,
                      struct og_fit_object** list);
int og_fit_prices(struct og_fit_object* list, const double* numbers, size_t count, double* cycles);
int og_fit_choice(struct og_fit_object* list, const double* numbers, size_t count,
                  char** placement);
int og_fit_trial(struct og_fit_object* scheduled, const char* kernel, const char* placement,
                 struct og_fit_object** trial);
int og_fit_usual_source(struct og_fit_object* scheduled, char** source);
int og_fit_trial_source(struct og_fit_object* trial, char** source);
int og_fit_compile(const char* source, const char* target, int driver_major, size_t* size,
                   char** code);

// On a device.

int og_fit_driver_major(int* major);
int og_fit_capture(const char* recipe, struct og_fit_object** capture);
int og_fit_take_run(struct og_fit_object* capture, struct og_fit_object** run_or_null);
int og_fit_run_recipe(struct og_fit_object* run, char** recipe);
int og_fit_run_call(struct og_fit_object* run, char** call);
int og_fit_run_target(struct og_fit_object* run, char** target);
int og_fit_load_usual(struct og_fit_object* run, struct og_fit_object* scheduled, const char* code,
                      size_t size, struct og_fit_object** module);
int og_fit_load_before(struct og_fit_object* run, struct og_fit_object* trial,
                       struct og_fit_object* usual_module, struct og_fit_object** executable);
int og_fit_load_timed(struct og_fit_object* run, struct og_fit_object* trial, const char* code,
                      size_t size, struct og_fit_object** executable);
int og_fit_replay(struct og_fit_object* run, struct og_fit_object* executable);
}
#pragma GCC visibility pop
