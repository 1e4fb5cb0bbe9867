#include "jit/runtime/cpu/host_compiler.h"

#include <cmath>
#include <csignal>
#include <vector>

#include "jit/os/subprocess.h"
#include "jit/runtime/diagnostics/diagnostics.h"
#include "jit/support/error.h"
#include "jit/support/text.h"
#include "tests/cpp/runtime/answer.h"
#include "tests/cpp/runtime/child.h"

namespace og::test {
namespace {

TEST_CASE_FIXTURE(FreshCache, "C is compiled once, and then found on disk") {
  const auto compiles = value_of(Counter::kCompiles);
  const auto hits = value_of(Counter::kDiskHits);
  CHECK(answer_of(answering(42)) == 42);
  CHECK(answer_of(answering(42)) == 42);
  CHECK(value_of(Counter::kCompiles) == compiles + 1);
  CHECK(value_of(Counter::kDiskHits) == hits + 1);
}

TEST_CASE_FIXTURE(FreshCache, "loaded libraries stay distinct, and hold no descriptor") {
  const std::vector<Binary> binaries = {answering(0), answering(1), answering(2)};
  const std::size_t descriptors = names_in("/proc/self/fd").size();
  std::vector<SharedLibrary> libraries;
  for (int i = 0; i < 40; ++i) libraries.push_back(SharedLibrary::from_bytes(binaries[i % 3].code));
  for (int i = 0; i < 40; ++i) CHECK(answer_of(libraries[i]) == i % 3);
  CHECK(names_in("/proc/self/fd").size() == descriptors);
}

TEST_CASE_FIXTURE(FreshCache, "the flags keep arithmetic as written, whatever CC asks for") {
  const ScopedVariable compiler("CC", "cc -Ofast -ffast-math -funsafe-math-optimizations");
  const SharedLibrary library = SharedLibrary::from_bytes(compile_c(R"(
      float unfused(float a, float b, float c) { return a * b + c; }
      int wraps(int n) { return n + 1 < n; }
      int is_nan(double x) { return x != x; }
      double exp(double);
      double library(double x) { return exp(x); })")
                                                              .code);
  float (*unfused)(float, float, float) = nullptr;
  int (*wraps)(int) = nullptr;
  double (*from_libm)(double) = nullptr;
  library.bind(unfused, "unfused");
  library.bind(wraps, "wraps");
  library.bind(from_libm, "library");
  CHECK(unfused(1 + 0x1p-13F, 1 - 0x1p-13F, -1) == 0);
  CHECK(wraps(0x7fffffff) == 1);
  CHECK(from_libm(1) == std::exp(1.0));
  int (*is_nan)(double) = nullptr;
  library.bind(is_nan, "is_nan");
  CHECK(is_nan(std::nan("")) == 1);
  CHECK(from_libm(-720) != 0);  // Subnormal.
}

TEST_CASE_FIXTURE(FreshCache, "nothing is compiled where other users could swap it") {
  const TemporaryFolder shared;
  const std::string seen = folder.path() + "/seen";
  const std::string script = folder.path() + "/cc";
  write_script(script, concat("echo \"$TMPDIR $*\" > ", seen, "; exec cc \"$@\""));
  const ScopedVariable compiler("CC", script);
  const ScopedVariable temporary("TMPDIR", shared.path());
  chmod(shared.path().c_str(), 01777);
  CHECK(answer_of(answering(1)) == 1);
  CHECK(read_file(seen).value_or("").starts_with(shared.path() + "/opgraft-"));
  chmod(shared.path().c_str(), 0777);
  CHECK(answer_of(answering(2)) == 2);
  CHECK(read_file(seen).value_or(shared.path()).find(shared.path()) == std::string::npos);
}

TEST_CASE_FIXTURE(FreshCache, "a failure shows what the compiler said, and is not cached") {
  CHECK_FAILS(compile_c("int f(void) { return undeclared_name; }"), BackendError,
              "undeclared_name");
  CHECK(names_in(folder.path()).empty());
}

TEST_CASE_FIXTURE(FreshCache, "a compiler that is killed, or makes rubbish, spoils no later call") {
  const TemporaryFolder scripts;
  const std::string script = scripts.path() + "/moody";
  write_script(script, R"(case $MOOD in
  killed) kill -KILL $$ ;;
  rubbish) while [ "$1" != -o ]; do shift; done; echo rubbish >"$2" ;;
  *) exec cc "$@" ;;
esac)");
  const ScopedVariable compiler("CC", script);
  for (const auto& [name, complaint] :
       {std::pair("killed", "it was killed by signal 9"), {"rubbish", "it made no library"}}) {
    const ScopedVariable mood("MOOD", name);
    CHECK_FAILS(answering(4), BackendError, complaint);
  }
  CHECK(answer_of(answering(4)) == 4);
}

TEST_CASE_FIXTURE(FreshCache, "CC may hold options") {
  const ScopedVariable compiler("CC", "cc  -DANSWER=7");
  CHECK(answer_of(compile_c("int answer(void) { return ANSWER; }")) == 7);
}

TEST_CASE_FIXTURE(FreshCache, "a compiler whose vectoriser crashes is run without it") {
  const std::string script = folder.path() + "/crashing";
  write_script(script, R"(case "$*" in *-fno-tree-vectorize*) exec cc "$@" ;; esac
echo "internal compiler error: in isel"
exit 1
)");

  const ScopedVariable compiler("CC", script);
  CHECK(answer_of(answering(3)) == 3);
}

TEST_CASE_FIXTURE(FreshCache, "a changed compiler misses the cache") {
  const std::string script = folder.path() + "/my compiler";
  const ScopedVariable compiler("CC", script);
  for (const int number : {1, 22}) {
    write_script(script, concat("exec cc -DANSWER=", number, " \"$@\""));
    CHECK(answer_of(compile_c("int answer(void) { return ANSWER; }")) == number);
  }
}

TEST_CASE_FIXTURE(FreshCache, "whatever else changes the compiler's result misses the cache") {
  const TemporaryFolder first;
  const TemporaryFolder second;
  const auto answer = [] { return answer_of(compile_c("int answer(void) { return ANSWER; }")); };
  const std::string real = *find_program("cc");

  SUBCASE("a file of options") {
    const ScopedVariable compiler("CC", concat("cc @", first.path(), "/options"));
    for (const int number : {1, 22}) {
      write_file(first.path() + "/options", concat("-DANSWER=", number));
      CHECK(answer() == number);
    }
  }
  SUBCASE("a variable that it reads") {
    const ScopedVariable compiler("CC", "cc -include answer.h");
    for (const auto& [where, number] : {std::pair(first.path(), 1), {second.path(), 2}}) {
      write_file(where + "/answer.h", concat("#define ANSWER ", number));
      const ScopedVariable headers("CPATH", where);
      CHECK(answer() == number);
    }
  }
  SUBCASE("the compiler behind a wrapper of the same name") {
    const ScopedVariable compiler("CC", "cross-cc");
    const ScopedVariable path(
        "PATH", concat(first.path(), ':', second.path(), ':', environment("PATH").value_or("")));
    write_script(first.path() + "/cross-cc", concat("exec ", second.path(), "/cross-cc \"$@\""));
    for (const int number : {1, 22}) {
      write_script(second.path() + "/cross-cc",
                   concat("exec ", real, " -DANSWER=", number, " \"$@\""));
      CHECK(answer() == number);
    }
  }
}

TEST_CASE_FIXTURE(FreshCache, "a missing compiler is named") {
  CHECK(!missing_host_compiler());
  SUBCASE("by CC") {
    const ScopedVariable compiler("CC", "no-such-compiler");
    CHECK_FAILS(answering(1), BackendError, "CC is 'no-such-compiler', which is not a program");
  }
  SUBCASE("on the PATH") {
    const ScopedVariable compiler("CC", "");
    const ScopedVariable path("PATH", folder.path());
    CHECK_CONTAINS(missing_host_compiler().value_or(""), "none of cc, gcc and clang");
  }
}

TEST_CASE_FIXTURE(FreshCache, "a process that ignores SIGCHLD can compile, and sees failures") {
  in_child([] {
    std::signal(SIGCHLD, SIG_IGN);
    REQUIRE(answer_of(answering(5)) == 5);
    REQUIRE(thrown<BackendError>([] { compile_c("not C"); }) == containing("not C"));
  });
}

TEST_CASE("a program's words reach it untouched by any shell") {
  const ProgramResult result = run_program({*find_program("echo"), "a  b", "$HOME;"});
  CHECK(result.succeeded);
  CHECK(result.output == "a  b $HOME;\n");
  CHECK(!run_program({*find_program("false")}).succeeded);
}

}  // namespace
}  // namespace og::test
