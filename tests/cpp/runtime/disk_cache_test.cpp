#include "jit/runtime/disk_cache.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <atomic>
#include <thread>
#include <vector>

#include "jit/runtime/diagnostics.h"
#include "tests/cpp/runtime/sandbox.h"

namespace og::test {
namespace {

constexpr std::int64_t kRoomy = 1 << 20;

Digest key(int number) { return Digest().add(number); }
Binary binary(char filler) { return {std::string(1000, filler) + '\0' + "\n", "a\nlog"}; }

std::string warnings() {
  std::string all;
  while (const auto warning = take_warning()) all += *warning + '\n';
  return all;
}

struct Cache {
  TemporaryFolder folder;
  DiskCache cache{folder.path(), kRoomy};

  [[nodiscard]] std::string path_of(int number) const {
    return folder.path() + '/' + key(number).hex() + ".og1";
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

TEST_CASE_FIXTURE(Cache, "a new folder and its entries are private") {
  const std::string nested = folder.path() + "/a b/c";
  DiskCache(nested, kRoomy).store(key(1), binary('a'));
  for (const std::string& path : {nested, nested + '/' + names_in(nested).at(0)}) {
    struct stat status = {};
    REQUIRE(stat(path.c_str(), &status) == 0);
    CHECK((status.st_mode & 077) == 0);
  }
}

TEST_CASE_FIXTURE(Cache, "nothing is loaded that others can write") {
  cache.store(key(1), binary('a'));
  SUBCASE("the folder") {
    chmod(folder.path().c_str(), 0777);
    CHECK(!DiskCache(folder.path(), kRoomy).find(key(1)));
    CHECK_CONTAINS(warnings(), "Other users can write to it");
    CHECK(!DiskCache(folder.path(), kRoomy).find(key(1)));
    CHECK(warnings().empty());
  }
  SUBCASE("the entry") {
    chmod(path_of(1).c_str(), 0666);
    CHECK(!cache.find(key(1)));
  }
}

TEST_CASE_FIXTURE(Cache, "a folder that cannot be made costs only a warning") {
  write_file(folder.path() + "/file", "");
  const ScopedVariable variable("OPGRAFT_CACHE_DIR", folder.path() + "/file/cache");
  CHECK(find_or_compile(key(1), [] { return binary('a'); }) == binary('a'));
  CHECK_CONTAINS(warnings(), "/file/cache: Not a directory");
}

TEST_CASE_FIXTURE(Cache, "the default folder is under XDG_CACHE_HOME") {
  const ScopedVariable unset("OPGRAFT_CACHE_DIR", "");
  const ScopedVariable caches("XDG_CACHE_HOME", folder.path());
  find_or_compile(key(1), [] { return binary('a'); });
  CHECK(DiskCache(folder.path() + "/opgraft", kRoomy).find(key(1)) == binary('a'));
}

TEST_CASE_FIXTURE(Cache, "racing writers never leave a reader without a whole entry") {
  cache.store(key(1), binary('a'));
  std::atomic<int> misses = 0;
  std::vector<std::jthread> writers;
  for (char filler = 'a'; filler < 'e'; ++filler) {
    writers.emplace_back([&, filler] {
      for (int round = 0; round < 50; ++round) {
        cache.store(key(1), binary(filler));
        if (!cache.find(key(1))) ++misses;
      }
    });
  }
  writers.clear();
  CHECK(misses == 0);
  CHECK(names_in(folder.path()).size() == 1);
}

}  // namespace
}  // namespace og::test
