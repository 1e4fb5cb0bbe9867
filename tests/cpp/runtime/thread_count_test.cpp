#include "jit/runtime/cpu/thread_count.h"

#include <filesystem>

#include "jit/os/cpu_quota.h"
#include "tests/cpp/runtime/sandbox.h"

namespace og::test {
namespace {

TEST_CASE("the number of threads comes from the first setting that there is") {
  constexpr int kProcessors = 8;
  const ScopedVariable no_own("OPGRAFT_NUM_THREADS", "");
  for (const char* unusable : {"", "0", "many"}) {
    const ScopedVariable openmp("OMP_NUM_THREADS", unusable);
    CHECK(ThreadCount(kProcessors, {}).for_run(0) == kProcessors);
    CHECK(ThreadCount(kProcessors, {}).for_run(12) == 12);
    CHECK(ThreadCount(kProcessors, 100).for_run(0) == kProcessors);
    CHECK(ThreadCount(kProcessors, 2).for_run(0) == 2);
    CHECK(ThreadCount(kProcessors, 2).for_run(kProcessors) == 2);
  }
  const ScopedVariable openmp("OMP_NUM_THREADS", "5,2");
  CHECK(ThreadCount(kProcessors, 2).for_run(0) == 5);
  CHECK(ThreadCount(kProcessors, 2).for_run(5) == 5);
  CHECK(ThreadCount(kProcessors, {}).for_run(3) == 3);
  const ScopedVariable own("OPGRAFT_NUM_THREADS", "7");
  CHECK(ThreadCount(kProcessors, 2).for_run(3) == 7);
}

/// The files that Linux shows a process.
struct System {
  TemporaryFolder root;

  void show(const std::string& path, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(root.path() + path).parent_path());
    write_file(root.path() + path, text + '\n');
  }

  void limit_version_1(const std::string& folder, const std::string& microseconds) const {
    show(folder + "/cpu.cfs_quota_us", microseconds);
    show(folder + "/cpu.cfs_period_us", "100000");
  }

  /// 0 if there is none.
  [[nodiscard]] std::int64_t quota() const { return cpu_quota(root.path()).value_or(0); }
};

TEST_CASE_FIXTURE(System, "the tightest of nested quotas holds, rounded up") {
  CHECK(quota() == 0);
  show("/proc/self/mountinfo",
       "22 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
       "30 22 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate");
  show("/proc/self/cgroup", "0::/jobs/7:a/step");
  show("/sys/fs/cgroup/jobs/7:a/step/cpu.max", "max 100000");
  show("/sys/fs/cgroup/jobs/8/cpu.max", "100000 100000");
  CHECK(quota() == 0);
  show("/sys/fs/cgroup/cpu.max", "800000 100000");
  CHECK(quota() == 8);
  show("/sys/fs/cgroup/jobs/7:a/cpu.max", "125000 50000");
  CHECK(quota() == 3);
  show("/sys/fs/cgroup/jobs/7:a/step/cpu.max", "400000 100000");
  CHECK(quota() == 3);
}

TEST_CASE_FIXTURE(System, "a quota of version 1 is found, beside a hierarchy of version 2") {
  show("/proc/self/mountinfo",
       "31 30 0:27 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n"
       "32 30 0:28 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
       "33 30 0:29 / /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct");
  show("/proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/pods/one\n0::/");
  limit_version_1("/sys/fs/cgroup/cpu,cpuacct/pods/one", "-1");
  CHECK(quota() == 0);
  limit_version_1("/sys/fs/cgroup/cpu,cpuacct/pods", "200000");
  CHECK(quota() == 2);
}

TEST_CASE_FIXTURE(System, "a container's quota is found where only its own cgroup is mounted") {
  show("/proc/self/mountinfo", R"(33 30 0:29 /box/a\134x2db /my\040cpu ro - cgroup cgroup rw,cpu)");
  show("/proc/self/cgroup", R"(4:cpu:/box/a\x2db/inner)");
  limit_version_1("/my cpu", "400000");
  CHECK(quota() == 4);
  limit_version_1("/my cpu/inner", "50000");
  CHECK(quota() == 1);
}

}  // namespace
}  // namespace og::test
