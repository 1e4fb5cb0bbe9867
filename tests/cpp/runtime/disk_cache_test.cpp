#include "jit/runtime/cache/disk_cache.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <csignal>
#include <vector>

#include "tests/cpp/runtime/child.h"

namespace og::test {
namespace {

constexpr std::int64_t kRoomy = 1 << 20;

Digest key(int number) { return Digest().add(number); }
Binary binary(char filler) { return {std::string(1000, filler) + '\0' + "\n", "a\nlog"}; }

struct Cache {
  TemporaryFolder folder;
  DiskCache cache{folder.path(), kRoomy};

  [[nodiscard]] std::string path_of(int number) const {
    return folder.path() + '/' + key(number).hex() + ".og1";
  }

  [[nodiscard]] std::int64_t bytes_on_disk() const {
    std::int64_t bytes = 0;
    for (const std::string& name : names_in(folder.path())) {
      bytes += std::ssize(*read_file(folder.path() + '/' + name));
    }
    return bytes;
  }

  /// Runs `body` in eight processes at once, each with a letter of its own.
  template <class Body>
  static void race(const Body& body) {
    std::vector<pid_t> children;
    for (char letter = 'a'; letter <= 'h'; ++letter) {
      children.push_back(start_child([&] {
        take_warnings();
        for (int round = 0; round < 100; ++round) body(letter, round);
        REQUIRE(take_warnings() == "");
      }));
    }
    for (const pid_t child : children) CHECK(status_of(child) == 0);
  }
};

TEST_CASE_FIXTURE(Cache, "another process finds what was stored") {
  CHECK(!cache.find(key(1)));
  cache.store(key(1), binary('a'));
  CHECK(DiskCache(folder.path(), kRoomy).find(key(1)) == binary('a'));
  CHECK(!cache.find(key(2)));
  CHECK(names_in(folder.path()).size() == 1);
}

TEST_CASE_FIXTURE(Cache, "a damaged entry is a miss, and can be replaced") {
  cache.store(key(1), binary('a'));
  const std::string whole = *read_file(path_of(1));
  for (std::size_t at = 0; at < whole.size(); at += 7) {
    std::string flipped = whole;
    flipped[at] ^= 1;
    for (const std::string& damaged : {flipped, whole.substr(0, at)}) {
      write_file(path_of(1), damaged);
      REQUIRE(!cache.find(key(1)));
    }
  }
  cache.store(key(1), binary('a'));
  CHECK(cache.find(key(1)) == binary('a'));
}

TEST_CASE_FIXTURE(Cache, "a pipe in the place of an entry is a miss, and no hang") {
  REQUIRE(mkfifo(path_of(1).c_str(), 0600) == 0);
  in_child([&] { REQUIRE(!cache.find(key(1))); });
  cache.store(key(1), binary('a'));
  CHECK(cache.find(key(1)) == binary('a'));
}

TEST_CASE_FIXTURE(Cache,
                  "a writer that is killed harms no entry, and its draft counts in the limit") {
  cache.store(key(1), binary('a'));
  for (const rlim_t written : {0, 20, 1000}) {
    CHECK(status_of(start_child([&] {
            std::signal(SIGXFSZ, [](int) { raise(SIGKILL); });
            set_limit(RLIMIT_FSIZE, written);
            cache.store(key(1), binary('b'));
          })) == SIGKILL);
    CHECK(cache.find(key(1)) == binary('a'));
  }
  const std::int64_t whole = std::ssize(*read_file(path_of(1)));
  CHECK(cache.usage().bytes == whole + 1020);
  DiskCache(folder.path(), 2 * whole).store(key(2), binary('b'));
  CHECK(bytes_on_disk() <= 2 * whole);
  cache.clear();
  CHECK(names_in(folder.path()).empty());
}

TEST_CASE_FIXTURE(Cache, "an entry under another's name is a miss") {
  cache.store(key(1), binary('a'));
  write_file(path_of(2), *read_file(path_of(1)));
  CHECK(!cache.find(key(2)));
}

TEST_CASE_FIXTURE(Cache, "the limit removes the longest unused entries, and no other file") {
  const DiskCache small(folder.path(), 3500);
  write_file(folder.path() + "/notes.txt", std::string(10000, 'n'));
  for (int number = 1; number <= 3; ++number) {
    small.store(key(number), binary('a'));
    const std::array<timespec, 2> long_ago = {timespec{number, 0}, timespec{number, 0}};
    REQUIRE(utimensat(AT_FDCWD, path_of(number).c_str(), long_ago.data(), 0) == 0);
  }
  REQUIRE(small.find(key(1)));
  small.store(key(4), binary('a'));
  CHECK(!small.find(key(2)));
  for (const int number : {1, 3, 4}) CHECK(small.find(key(number)));
  CHECK(read_file(folder.path() + "/notes.txt"));
}

TEST_CASE_FIXTURE(Cache, "new folders and entries are private, whatever the umask") {
  in_child([&] {
    umask(0);
    const std::string nested = folder.path() + "/a b/c";
    DiskCache(nested, kRoomy).store(key(1), binary('a'));
    for (const auto& path :
         {folder.path() + "/a b", nested, nested + '/' + names_in(nested).at(0)}) {
      struct stat status = {};
      REQUIRE(stat(path.c_str(), &status) == 0);
      REQUIRE((status.st_mode & 077) == 0);
    }
  });
}

TEST_CASE("a folder that others can write is neither read nor written, with one warning") {
  for (const mode_t mode : {0770, 0707, 01777}) {
    const Cache own;
    own.cache.store(key(1), binary('a'));
    REQUIRE(chmod(own.folder.path().c_str(), mode) == 0);
    const DiskCache shared(own.folder.path(), kRoomy);
    CHECK_CONTAINS(take_warnings(), "Other users can write to it");
    CHECK(!shared.find(key(1)));
    shared.store(key(2), binary('b'));
    CHECK(names_in(own.folder.path()).size() == 1);
    CHECK(!DiskCache(own.folder.path(), kRoomy).find(key(1)));
    CHECK(take_warnings().empty());
  }
}

TEST_CASE_FIXTURE(Cache, "an entry that others can write is a miss") {
  for (const mode_t mode : {0620, 0602}) {
    cache.store(key(1), binary('a'));
    REQUIRE(cache.find(key(1)));
    REQUIRE(chmod(path_of(1).c_str(), mode) == 0);
    CHECK(!cache.find(key(1)));
  }
}

TEST_CASE_FIXTURE(Cache, "nothing is loaded from another user's entry or folder") {
  constexpr uid_t kNobody = 65534;
  cache.store(key(1), binary('a'));
  cache.store(key(2), binary('b'));
  if (geteuid() == kNobody || chown(path_of(1).c_str(), kNobody, -1) != 0) {
    skip("only root can give a file away");
    return;
  }
  CHECK(!cache.find(key(1)));
  REQUIRE(chown(folder.path().c_str(), kNobody, -1) == 0);
  CHECK(!DiskCache(folder.path(), kRoomy).find(key(2)));
  CHECK_CONTAINS(take_warnings(), "It belongs to another user");
}

TEST_CASE_FIXTURE(Cache, "the folder that was checked is the one that is used") {
  const std::string path = folder.path() + "/cache";
  const DiskCache checked(path, kRoomy);
  const DiskCache other(folder.path() + "/other", kRoomy);
  other.store(key(1), binary('b'));
  REQUIRE(rename(path.c_str(), (path + ".moved").c_str()) == 0);
  REQUIRE(rename(other.path().c_str(), path.c_str()) == 0);
  CHECK(!checked.find(key(1)));
}

TEST_CASE_FIXTURE(Cache, "a folder that cannot be made costs only a warning") {
  write_file(folder.path() + "/file", "");
  const ScopedVariable variable("OPGRAFT_CACHE_DIR", folder.path() + "/file/cache");
  CHECK(find_or_compile(key(1), [] { return binary('a'); }) == binary('a'));
  CHECK_CONTAINS(take_warnings(), "/file/cache: Not a directory");
}

TEST_CASE_FIXTURE(Cache, "the default folder is under XDG_CACHE_HOME") {
  const ScopedVariable unset("OPGRAFT_CACHE_DIR", "");
  const ScopedVariable caches("XDG_CACHE_HOME", folder.path());
  find_or_compile(key(1), [] { return binary('a'); });
  CHECK(DiskCache(folder.path() + "/opgraft", kRoomy).find(key(1)) == binary('a'));
}

TEST_CASE_FIXTURE(Cache, "racing writers never leave a reader without a whole entry") {
  const std::string fresh = folder.path() + "/not/yet/made";
  race([&](char letter, int /*round*/) {
    const DiskCache own(fresh, kRoomy);
    own.store(key(1), binary(letter));
    const std::optional<Binary> found = own.find(key(1));
    REQUIRE((found && found == binary(found->code[0])));
  });
  CHECK(names_in(fresh).size() == 1);
}

TEST_CASE_FIXTURE(Cache, "racing writers keep to the limit, and may remove each other's work") {
  constexpr std::int64_t kTight = 3500;
  race([&](char letter, int round) {
    const DiskCache own(folder.path(), kTight);
    own.store(key(letter + 1000 * round), binary(letter));
    REQUIRE(own.find(key(letter + 1000 * round)).value_or(binary(letter)) == binary(letter));
  });
  CHECK(bytes_on_disk() <= kTight);
}

}  // namespace
}  // namespace og::test
