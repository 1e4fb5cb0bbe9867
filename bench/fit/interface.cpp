#include "bench/fit/interface.h"

#include <algorithm>
#include <sstream>

#include "bench/fit/candidates.h"
#include "bench/fit/capture.h"
#include "bench/fit/notation.h"
#include "bench/fit/numbers.h"
#include "bench/fit/price_list.h"
#include "bench/fit/trial.h"
#include "capi/barrier.h"
#include "jit/runtime/cpu/host_compiler.h"
#include "jit/runtime/cuda/cuda_driver.h"
#include "jit/runtime/cuda/nvrtc.h"
#include "jit/support/text.h"

using namespace og;
using namespace og::fit;
using capi::guarded;

using LoadedModule = std::shared_ptr<const Module>;

struct og_fit_object {
  template <class... Types>
  using OneOf = std::variant<std::unique_ptr<Types>...>;

  OneOf<ScheduledCall, PriceList, Trial, Capture, CapturedRun, LoadedModule, Executable> held;
};

namespace {

template <class T>
T& as(og_fit_object* object) {
  return *std::get<std::unique_ptr<T>>(object->held);
}

template <class T, class... Arguments>
og_fit_object* make(Arguments&&... arguments) {
  return new og_fit_object{std::make_unique<T>(std::forward<Arguments>(arguments)...)};
}

template <class Make>
int give_text(char** text, const Make& make_text) {
  return guarded([&] { *text = capi::new_text(make_text()); });
}

}  // namespace

void og_fit_release(og_fit_object* object) { delete object; }

int og_fit_numbers(const char* target, char** names_and_values) {
  return give_text(names_and_values, [&] {
    const Machine machine = machine_for(read_target(target));
    std::ostringstream lines;
    lines.precision(17);
    for (const auto& [name, member] : fitted_numbers(read_target(target)))
      lines << name << ' ' << machine.*member << '\n';
    return lines.str();
  });
}

int og_fit_schedule(const char* recipe, const char* call, const char* target,
                    og_fit_object** scheduled) {
  return guarded(
      [&] { *scheduled = make<ScheduledCall>(parse_recipe(recipe), call, read_target(target)); });
}

int og_fit_kernels(og_fit_object* scheduled, char** cycles_and_names) {
  return give_text(cycles_and_names, [&] {
    const auto& call = as<ScheduledCall>(scheduled);
    std::ostringstream lines;
    for (const auto& [name, position] : call.positions())
      lines << call.kernel(name).choice.cost.cycles << ' ' << name << '\n';
    return lines.str();
  });
}

int og_fit_candidates(og_fit_object* scheduled, const char* kernel, size_t count,
                      char** placements) {
  return give_text(placements, [&] {
    return join(candidates_for(as<ScheduledCall>(scheduled).kernel(kernel), count), "\n",
                write_placement);
  });
}

int og_fit_price_list(og_fit_object* scheduled, const char* kernel, const char* placements,
                      og_fit_object** list) {
  return guarded([&] {
    std::vector<Placement> listed;
    std::istringstream lines(placements);
    for (std::string line; std::getline(lines, line);) listed.push_back(read_placement(line));
    *list = make<PriceList>(as<ScheduledCall>(scheduled).kernel(kernel), std::move(listed));
  });
}

int og_fit_prices(og_fit_object* list, const double* numbers, size_t count, double* cycles) {
  return guarded([&] {
    const auto& listed = as<PriceList>(list);
    std::ranges::copy(listed.prices(machine_with(listed.target(), {numbers, count})), cycles);
  });
}

int og_fit_choice(og_fit_object* list, const double* numbers, size_t count, char** placement) {
  return give_text(placement, [&] {
    const auto& listed = as<PriceList>(list);
    return write_placement(listed.choice(machine_with(listed.target(), {numbers, count})));
  });
}

int og_fit_trial(og_fit_object* scheduled, const char* kernel, const char* placement,
                 og_fit_object** trial) {
  return guarded([&] {
    *trial = make<Trial>(trial_of(as<ScheduledCall>(scheduled), kernel, read_placement(placement)));
  });
}

int og_fit_usual_source(og_fit_object* scheduled, char** source) {
  return give_text(source, [&] { return as<ScheduledCall>(scheduled).usual().variant.source; });
}

int og_fit_trial_source(og_fit_object* trial, char** source) {
  return give_text(source, [&] { return as<Trial>(trial).variant.source; });
}

int og_fit_compile(const char* source, const char* target, int driver_major, size_t* size,
                   char** code) {
  return give_text(code, [&] {
    const Target device = read_target(target);
    Binary binary = device.is_cuda() ? compile_cuda(source, device.architecture, driver_major)
                                     : compile_c(source);
    *size = binary.code.size();
    return std::move(binary.code);
  });
}

int og_fit_driver_major(int* major) {
  return guarded([&] {
    const CudaDriver& driver = cuda_driver();
    int version = 0;
    driver.check(driver.driver_get_version(&version), "ask the driver's version");
    *major = version / 1000;
  });
}

int og_fit_capture(const char* recipe, og_fit_object** capture) {
  return guarded([&] { *capture = make<Capture>(parse_recipe(recipe)); });
}

int og_fit_take_run(og_fit_object* capture, og_fit_object** run_or_null) {
  return guarded([&] {
    std::unique_ptr<CapturedRun> run = as<Capture>(capture).take();
    *run_or_null = run != nullptr ? new og_fit_object{std::move(run)} : nullptr;
  });
}

int og_fit_run_recipe(og_fit_object* run, char** recipe) {
  return give_text(recipe, [&] { return serialize(as<CapturedRun>(run).recipe()); });
}

int og_fit_run_call(og_fit_object* run, char** call) {
  return give_text(call, [&] { return write_call(as<CapturedRun>(run).call()); });
}

int og_fit_run_target(og_fit_object* run, char** target) {
  return give_text(target, [&] { return write_target(as<CapturedRun>(run).context().target()); });
}

int og_fit_load_usual(og_fit_object* run, og_fit_object* scheduled, const char* code, size_t size,
                      og_fit_object** module) {
  return guarded([&] {
    const Variant& usual = as<ScheduledCall>(scheduled).usual().variant;
    *module = make<LoadedModule>(as<CapturedRun>(run).context().load_code(usual, {code, size}));
  });
}

int og_fit_load_before(og_fit_object* run, og_fit_object* trial, og_fit_object* usual_module,
                       og_fit_object** executable) {
  return guarded([&] {
    Executable loaded(as<LoadedModule>(usual_module), as<Trial>(trial).before);
    as<CapturedRun>(run).make_room_for(loaded);
    *executable = make<Executable>(std::move(loaded));
  });
}

int og_fit_load_timed(og_fit_object* run, og_fit_object* trial, const char* code, size_t size,
                      og_fit_object** executable) {
  return guarded([&] {
    const Context& context = as<CapturedRun>(run).context();
    Executable loaded(context.load_code(as<Trial>(trial).variant, {code, size}),
                      as<Trial>(trial).timed);
    as<CapturedRun>(run).make_room_for(loaded);
    *executable = make<Executable>(std::move(loaded));
  });
}

int og_fit_replay(og_fit_object* run, og_fit_object* executable) {
  return guarded([&] { as<CapturedRun>(run).replay(as<Executable>(executable)); });
}
