// Any bytes are a bundle or are refused, and a bundle's guards can be tested. None of its code
// runs.
#include "jit/runtime/bundle/bundle.h"

#include <algorithm>

#include "jit/call/bind.h"
#include "jit/call/layout.h"
#include "jit/pipeline.h"
#include "jit/runtime/bundle/format.h"
#include "jit/runtime/device/targets.h"
#include "jit/support/error.h"
#include "jit/support/split.h"
#include "tests/cpp/fuzzers/fuzzer.h"

namespace og::test {
namespace {

/// It has scratch, a scatter, a range check, and sizes that come through reals.
std::vector<Record> sample() {
  const Recipe recipe{
      "op f(x[N], at[N]: int; gain = 1.0) -> y[int(N * 1.5)]: f16, total[] { for n < N { y[at[n]] "
      "+= gain * x[n]; total += x[n] } }",
      "f"};
  const Op op = build(recipe);
  const Call call =
      bind_call(op, {row_major(DType::kF32, {100000}), row_major(DType::kI32, {100000})});
  const CompiledVariant compiled{
      compile(op, call, named_target("sm_90"), {.open_sizes = {{"N", 1000, 1000000}}}), "code"};
  return kBundleFormat.read(serialize({{recipe, {{"sm_90", {}, call, compiled, compiled}}}}));
}

/// Each line of `edits` names a record by its first byte. By its second it removes the record, puts
/// a copy after it, or sets a field or the word to the rest of the line.
std::vector<Record> edited(std::vector<Record> records, std::string_view edits) {
  for (const std::string& line : split(std::string(edits), "\n")) {
    if (line.size() < 2 || records.empty()) continue;
    const auto record = records.begin() + static_cast<std::uint8_t>(line[0]) % std::ssize(records);
    const std::size_t field = static_cast<std::uint8_t>(line[1]) % 16;
    if (field == 15) {
      records.erase(record);
    } else if (field == 14) {
      records.insert(record, Record(*record));
    } else if (field == 13) {
      record->word = line.substr(2);
    } else {
      record->fields.resize(std::max(record->fields.size(), field + 1), "0");
      record->fields[field] = line.substr(2);
    }
  }
  return records;
}

void try_bundle(std::string_view bytes) {
  Bundle bundle;
  try {
    bundle = parse_bundle(bytes);
  } catch (const ArgumentError&) {
    return;
  } catch (const SourceError&) {
    return;
  }
  for (const BundledOp& op : bundle) {
    for (const BundledVariant& bundled : op.variants)
      static_cast<void>(serves(bundled.aligned.variant, bundled.call));
  }
  const std::string again = serialize(bundle);
  insist(serialize(parse_bundle(again)) == again, "a bundle changes each time that it is written");
}

}  // namespace

void try_input(std::string_view bytes) {
  static const std::vector<Record> records = sample();
  try_bundle(bytes);
  // No mutation would get past the checksum to what reads the records.
  try_bundle(kBundleFormat.write(edited(records, bytes)));
}

}  // namespace og::test
