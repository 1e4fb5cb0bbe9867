// Whatever an entry of the disk cache holds, it is a miss or the very binary that was stored.
#include <algorithm>

#include "jit/runtime/cache/disk_cache.h"
#include "tests/cpp/fuzzers/fuzzer.h"

namespace og::test {

void try_input(std::string_view bytes) {
  static const TemporaryFolder folder;
  static const DiskCache cache(folder.path(), 1 << 20);
  const Digest key = Digest().add("key");
  if (bytes.size() < 2) return;
  const std::size_t place = static_cast<std::uint8_t>(bytes[0]);
  const std::size_t length = static_cast<std::uint8_t>(bytes[1]);
  const std::string rest(bytes.substr(2));

  const std::size_t cut = std::min(place, rest.size());
  const Binary binary{rest.substr(cut), rest.substr(0, cut)};
  cache.store(key, binary);
  insist(cache.find(key) == binary, "what was stored is not found");

  const std::string path = folder.path() + '/' + names_in(folder.path()).at(0);
  const std::string entry = read_file(path).value();
  const auto find_in = [&](const std::string& contents) {
    write_file(path, contents);
    return cache.find(key);
  };
  std::string damaged = entry;
  damaged.replace(std::min(place, entry.size()), length, rest.substr(0, length / 2));
  insist(damaged == entry || !find_in(damaged), "a damaged entry is found");

  // No mutation would get past the checksum to what reads the body.
  const std::optional<Binary> found = find_in(Digest().add(key).add(rest).hex() + rest);
  insist(!found || rest.ends_with(found->log + found->code),
         "an entry gives what it does not hold");
  insist(found || !rest.starts_with("0\n"), "this fuzzer no longer knows the format");
}

}  // namespace og::test
