#include "jit/runtime/cpu/host_compiler.h"

#include <array>
#include <vector>

#include "jit/os/environment.h"
#include "jit/os/files.h"
#include "jit/os/host.h"
#include "jit/os/process_wide.h"
#include "jit/os/shared_library.h"
#include "jit/os/subprocess.h"
#include "jit/support/error.h"
#include "jit/support/split.h"
#include "jit/support/text.h"

namespace og {
namespace {

// Generated code relies on these: it writes its own fused multiply-adds, lets ints wrap, and reads
// memory through whatever type suits. With built-ins, loading a vector would become a memcpy in two
// halves. Never -ffast-math, even if CC asks for it: it drops NaNs, and its library makes the whole
// process flush subnormals.
constexpr std::array kFlags = {"-std=gnu11",
                               "-O2",
                               "-fno-fast-math",
                               "-fno-unsafe-math-optimizations",
                               "-ffp-contract=off",
                               "-fno-math-errno",
                               "-fno-trapping-math",
                               "-fwrapv",
                               "-fno-strict-aliasing",
                               "-fopenmp-simd",
                               "-fno-builtin",
                               "-fPIC",
                               "-shared",
                               "-pipe"};
constexpr std::array kCompilerNames = {"cc", "gcc", "clang"};
/// Through these, GCC and Clang take other programs, headers, libraries or options.
constexpr std::array kCompilerVariables = {"COMPILER_PATH",       "GCC_EXEC_PREFIX", "CPATH",
                                           "C_INCLUDE_PATH",      "LIBRARY_PATH",    "LD_RUN_PATH",
                                           "CCC_OVERRIDE_OPTIONS"};

/// The words that start the compiler, the first a path. None if there is no compiler.
std::vector<std::string> find_compiler() {
  if (const auto chosen = environment("CC")) {
    if (const auto path = find_program(*chosen)) return {*path};  // A path may hold spaces.
    std::vector<std::string> words = split(*chosen, " \t");
    const auto path = words.empty() ? std::nullopt : find_program(words[0]);
    if (!path) return {};
    words[0] = *path;
    return words;
  }
  for (const char* name : kCompilerNames) {
    if (const auto path = find_program(name)) return {*path};
  }
  return {};
}

std::string why_missing() {
  if (const auto chosen = environment("CC")) {
    return concat("there is no C compiler: CC is '", *chosen, "', which is not a program");
  }
  return "there is no C compiler: none of cc, gcc and clang is on the PATH, and CC is not set";
}

/// The file that a word of CC names, as in `@options`, `-specs=file` or `-include file`.
std::optional<std::string> file_named_by(const std::string& word) {
  for (const std::string& path : {word, word.substr(word.find_first_of("@=") + 1)}) {
    if (is_regular_file(path)) return path;
  }
  return std::nullopt;
}

/// All that decides the binary. OG_SOURCE_DIGEST stands for this file, with its flags.
Digest cache_key(const std::vector<std::string>& compiler, const std::string& source,
                 const std::vector<std::string>& options) {
  Digest key = Digest().add(OG_SOURCE_DIGEST).add(source).add(join(options, " "));
  // Unlike machines may share a home folder, and with it the cache. A kernel is compiled for one
  // processor, and asks for libc's symbols by version.
  key.add(processor_features()).add(libc_version());
  for (const char* name : kCompilerVariables) key.add(environment(name).value_or(""));

  std::vector<std::string> programs(kCompilerNames.begin(), kCompilerNames.end());
  programs.insert(programs.end(), {"as", "ld"});
  for (const std::string& word : compiler) {
    key.add(word);
    if (const auto file = file_named_by(word)) key.add(identity_of(*file));
    programs.push_back(word.substr(word.rfind('/') + 1));
  }
  // What we start may be a wrapper, such as ccache, that finds the real compiler on the PATH.
  for (const std::string& name : programs) {
    for (const std::string& path : programs_on_path(name)) key.add(identity_of(path));
  }
  return key;
}

Binary run_compiler(std::vector<std::string> command, const std::string& source,
                    const std::vector<std::string>& options) {
  const TemporaryFolder folder;
  const std::string input = folder.path() + "/kernels.c";
  const std::string output = folder.path() + "/kernels.so";
  write_file(input, source);
  command.insert(command.end(), kFlags.begin(), kFlags.end());
  command.insert(command.end(), {input, "-o", output});
  command.insert(command.end(), options.begin(), options.end());

  ProgramResult result = run_program(command, folder.path());
  if (!result.succeeded && result.output.find("internal compiler error") != std::string::npos) {
    // GCC 12's vectoriser crashes on some valid code, such as a condition on the lane alone.
    command.insert(command.end(), {"-fno-openmp-simd", "-fno-tree-vectorize"});
    result = run_program(command, folder.path());
  }
  std::string library = read_file(output).value_or("");
  if (!result.succeeded || !SharedLibrary::has_format(library)) {
    throw BackendError(concat("the C compiler ", command[0], " failed (CC chooses another, and ",
                              "OPGRAFT_BACKEND=reference needs none):\n", result.output,
                              result.succeeded ? "it made no library" : ""));
  }
  return {.code = std::move(library), .log = std::move(result.output)};
}

Binary compile_with(const std::string& source, const std::vector<std::string>& options) {
  const std::vector<std::string> compiler = host_compiler();
  return find_or_compile(cache_key(compiler, source, options),
                         [&] { return run_compiler(compiler, source, options); });
}

/// Every plan asks for a compiler, and a search of the PATH takes longer than all the rest of it.
struct LastSearch {
  std::optional<std::string> found_with;
};

}  // namespace

std::optional<std::string> missing_host_compiler() {
  std::string search =
      concat(environment("CC").value_or(""), '\n', environment("PATH").value_or(""));
  if (search == ProcessWide<LastSearch>()->found_with) return std::nullopt;
  if (find_compiler().empty()) return why_missing();
  ProcessWide<LastSearch>()->found_with = std::move(search);
  return std::nullopt;
}

std::vector<std::string> host_compiler() {
  std::vector<std::string> compiler = find_compiler();
  if (compiler.empty()) throw BackendError(why_missing());
  return compiler;
}

Binary compile_c(const std::string& source) {
  return compile_with(source, {"-march=native", "-lm"});
}

Binary compile_portable_c(const std::string& source, std::string_view march) {
  // Linked to this machine's C library, it would ask for this machine's versions of its functions.
  return compile_with(source, {concat("-march=", march), "-nostdlib", "-s", "-lgcc"});
}

}  // namespace og
