// doctest's own `main`, with a report that knows of tests which find out, as they run, that they
// cannot. The skips are also added to the file that OPGRAFT_TEST_SKIPS names, for CTest to show.
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <fstream>
#include <string>
#include <utility>

#include "jit/os/environment.h"
#include "tests/cpp/support/skip.h"

namespace og::test {
namespace {

struct Skips {
  std::string current_reason;  // Empty unless the current test has been skipped.
  unsigned tests = 0;
  std::string lines;
};

Skips& skips() {
  static Skips all;
  return all;
}

class SkipReporter final : public doctest::ConsoleReporter {
 public:
  using ConsoleReporter::ConsoleReporter;

  void test_case_end(const doctest::CurrentTestCaseStats& stats) override {
    ConsoleReporter::test_case_end(stats);
    const std::string reason = std::exchange(skips().current_reason, "");
    if (reason.empty() || !stats.testCaseSuccess) return;
    ++skips().tests;
    skip_everywhere(tc->m_name, reason);
  }

  void test_run_end(const doctest::TestRunStats& stats) override {
    s << skips().lines;
    if (const auto path = environment("OPGRAFT_TEST_SKIPS")) {
      std::ofstream(*path, std::ios::app) << skips().lines;
    }
    doctest::TestRunStats without_skips = stats;
    without_skips.numTestCasesPassingFilters -= skips().tests;
    ConsoleReporter::test_run_end(without_skips);
  }
};

}  // namespace

void skip(const std::string& reason) { skips().current_reason = reason; }

void skip_everywhere(const std::string& what, const std::string& reason) {
  skips().lines += "SKIPPED " + what + ": " + reason + '\n';
}

}  // namespace og::test

int main(int argc, char** argv) {
  doctest::registerReporter<og::test::SkipReporter>("skips", 0, true);
  doctest::Context context;
  context.addFilter("reporters", "skips");
  context.applyCommandLine(argc, argv);
  return context.run();
}
