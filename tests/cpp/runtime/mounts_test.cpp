// Compiling and caching on file systems that refuse something. Each is a tmpfs that only a child
// of the test can see.
#include <sched.h>
#include <sys/mount.h>

#include "jit/runtime/diagnostics/diagnostics.h"
#include "jit/support/error.h"
#include "tests/cpp/runtime/answer.h"
#include "tests/cpp/runtime/child.h"

namespace og::test {
namespace {

/// An ordinary user may mount only in a user namespace.
bool enter_own_mounts() {
  const std::string user = concat(geteuid(), ' ', geteuid(), " 1");
  const std::string group = concat(getegid(), ' ', getegid(), " 1");
  const bool is_root = geteuid() == 0;
  if (unshare(CLONE_NEWNS | (is_root ? 0 : CLONE_NEWUSER)) != 0) return false;
  if (!is_root) {
    write_file("/proc/self/setgroups", "deny");
    write_file("/proc/self/uid_map", user);
    write_file("/proc/self/gid_map", group);
  }
  return mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0;
}

struct MountedCache : FreshCache {
  const std::string ballast = folder.path() + "/ballast";

  [[nodiscard]] bool mount_with(unsigned long flags) const {
    return mount("tmpfs", folder.path().c_str(), "tmpfs", flags, "size=256k,mode=0700") == 0;
  }

  /// Leaves room for the start of a file, and no more.
  void fill() const {
    REQUIRE_THROWS_AS(write_file(ballast, std::string(1 << 20, 'x')), BackendError);
    REQUIRE(truncate(ballast.c_str(), std::ssize(*read_file(ballast)) - 4096) == 0);
  }

  template <class Body>
  void on_mount(unsigned long flags, const Body& body) const {
    const auto prepare = [&] { return enter_own_mounts() && mount_with(flags); };
    if (status_of(start_child([&] { _exit(prepare() ? 0 : 1); })) != 0) {
      skip("this system allows no private mounts");
      return;
    }
    in_child([&] {
      REQUIRE(prepare());
      take_warnings();
      body();
    });
  }
};

/// Whether code gives the right answer with no compile.
bool is_cached(int number) {
  const auto hits = value_of(Counter::kDiskHits);
  REQUIRE(answer_of(answering(number)) == number);
  return value_of(Counter::kDiskHits) == hits + 1;
}

TEST_CASE_FIXTURE(MountedCache, "a full cache costs a warning, and fills again when it can") {
  on_mount(0, [&] {
    REQUIRE(!is_cached(1));
    fill();
    REQUIRE(!is_cached(2));
    REQUIRE(take_warnings() == containing(folder.path() + ": No space left on device"));
    REQUIRE(names_in(folder.path()).size() == 2);
    REQUIRE(is_cached(1));
    unlink(ballast.c_str());
    REQUIRE(!is_cached(2));
    REQUIRE(is_cached(2));
  });
}

TEST_CASE_FIXTURE(MountedCache, "a read-only cache gives what it has, and warns once of the rest") {
  on_mount(0, [&] {
    REQUIRE(!is_cached(1));
    REQUIRE(mount_with(MS_REMOUNT | MS_RDONLY));
    REQUIRE(is_cached(1));
    REQUIRE(take_warnings().empty());
    REQUIRE(!is_cached(2));
    REQUIRE(take_warnings() == containing(folder.path() + ": Read-only file system"));
    REQUIRE(!is_cached(2));
    REQUIRE(take_warnings().empty());
    REQUIRE(thrown<BackendError>([] { user_cache().clear(); }) == containing("cannot remove"));
  });
}

TEST_CASE_FIXTURE(MountedCache, "the cache and TMPDIR may both forbid execution") {
  on_mount(MS_NOEXEC, [&] {
    const ScopedVariable temporary("TMPDIR", folder.path());
    REQUIRE(!is_cached(1));
    REQUIRE(is_cached(1));
    REQUIRE(take_warnings().empty());
  });
}

TEST_CASE_FIXTURE(MountedCache, "a full or read-only TMPDIR fails a compile, and the next works") {
  on_mount(0, [&] {
    const ScopedVariable temporary("TMPDIR", folder.path());
    const ScopedVariable language("LC_ALL", "C");
    const auto failure = [] { return thrown<BackendError>([] { answering(1); }); };
    fill();
    REQUIRE(failure() == containing("No space left on device"));
    unlink(ballast.c_str());
    REQUIRE(mount_with(MS_REMOUNT | MS_RDONLY));
    REQUIRE(failure() == containing("(TMPDIR chooses where): Read-only file system"));
    REQUIRE(mount_with(MS_REMOUNT));
    REQUIRE(!is_cached(1));
    REQUIRE(names_in(folder.path()).size() == 1);
  });
}

}  // namespace
}  // namespace og::test
