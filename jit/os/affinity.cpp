#include "jit/os/affinity.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "jit/os/environment.h"
#include "jit/os/files.h"
#include "jit/os/shared_library.h"
#include "jit/support/error.h"
#include "jit/support/split.h"

namespace og {
namespace {

constexpr std::array kBindingVariables = {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY",
                                          "KMP_AFFINITY"};

/// The files of the OpenMP runtimes in this process. Wheels bring their own, under longer names.
std::vector<std::string> openmp_runtimes() {
  std::vector<std::string> files;
  for (const std::string& line : split(read_file("/proc/self/maps").value_or(""), "\n")) {
    const std::size_t start = line.find('/');
    if (start == std::string::npos) continue;
    const std::string name = line.substr(line.rfind('/') + 1);
    if (name.starts_with("libgomp") || name.starts_with("libomp") || name.starts_with("libiomp")) {
      if (!files.empty() && files.back() == line.substr(start)) continue;
      files.push_back(line.substr(start));
    }
  }
  return files;
}

/// The sets of processors to which a runtime binds its threads, the first for the main thread.
std::vector<cpu_set_t> places_of(const std::string& runtime) {
  int (*count_places)() = nullptr;
  int (*count_processors)(int place) = nullptr;
  void (*list_processors)(int place, int* numbers) = nullptr;
  try {
    const SharedLibrary library = SharedLibrary::open(runtime);
    library.bind(count_places, "omp_get_num_places");
    library.bind(count_processors, "omp_get_place_num_procs");
    library.bind(list_processors, "omp_get_place_proc_ids");
  } catch (const BackendError&) {
    return {};
  }
  std::vector<cpu_set_t> places(count_places());
  for (int place = 0; place < std::ssize(places); ++place) {
    std::vector<int> numbers(count_processors(place));
    list_processors(place, numbers.data());
    for (const int number : numbers) CPU_SET(number, &places[place]);
  }
  return places;
}

/// With OMP_PROC_BIND, loading PyTorch binds the main thread to one core, and every later thread
/// inherits that. Only OpenMP's list of places still knows what the process was given.
cpu_set_t before_openmp_bound(const cpu_set_t& main_thread) {
  cpu_set_t all = main_thread;
  const auto is_set = [](const char* name) { return environment(name).has_value(); };
  if (std::ranges::none_of(kBindingVariables, is_set)) return all;
  for (const std::string& runtime : openmp_runtimes()) {
    const std::vector<cpu_set_t> places = places_of(runtime);
    // Any other mask is the program's own choice.
    if (places.empty() || !CPU_EQUAL(places.data(), &main_thread)) continue;
    for (const cpu_set_t& place : places) CPU_OR(&all, &all, &place);
    if (!CPU_EQUAL(&all, &main_thread)) break;
  }
  return all;
}

}  // namespace

Processors process_affinity() {
  cpu_set_t main_thread;
  cpu_set_t this_thread;
  if (sched_getaffinity(getpid(), sizeof main_thread, &main_thread) != 0 ||
      sched_getaffinity(0, sizeof this_thread, &this_thread) != 0) {
    return {};
  }
  cpu_set_t all = before_openmp_bound(main_thread);
  CPU_OR(&all, &all, &this_thread);
  Processors processors;
  for (int number = 0; number < CPU_SETSIZE; ++number) {
    if (CPU_ISSET(number, &all)) processors.push_back(number);
  }
  return processors;
}

void bind_thread(std::thread& thread, const Processors& processors) {
  if (processors.empty()) return;
  cpu_set_t set{};
  for (const int number : processors) CPU_SET(number, &set);
  pthread_setaffinity_np(thread.native_handle(), sizeof set, &set);
}

}  // namespace og
