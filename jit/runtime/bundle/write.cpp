#include <bit>
#include <map>
#include <unordered_map>

#include "jit/ir/primitives.h"
#include "jit/program/guards.h"
#include "jit/runtime/bundle/bundle.h"
#include "jit/runtime/bundle/format.h"
#include "jit/support/error.h"
#include "jit/support/overloaded.h"
#include "jit/support/text.h"

namespace og {
namespace {

template <class... Fields>
Record record_of(std::string word, const Fields&... fields) {
  return {std::move(word), {concat(fields)...}};
}

class VariantWriter {
 public:
  explicit VariantWriter(const CompiledVariant& compiled) {
    const Variant& variant = compiled.variant;
    write_guards(variant.guards);
    for (const std::vector<BufferRef>& slot : variant.slots) {
      add("slot");
      for (const BufferRef& buffer : slot) {
        Record& scratch = add("scratch", buffer->number, name_of(buffer->dtype));
        for (const Value& length : buffer->shape) scratch.fields.push_back(position_of(length));
      }
    }
    for (const BufferRef& buffer : variant.cleared) add_tensor("clear", *buffer);
    for (const AccessSite& site : variant.sites)
      add("site", site.op, site.tensor, site.line, site.axis);
    for (const Variant::Launch& launch : variant.launches) write_launch(launch);
    add("code", compiled.code);
  }

  void append_to(std::vector<Record>& records) const {
    for (const auto* part : {&open_, &values_, &rest_})
      records.insert(records.end(), part->begin(), part->end());
  }

 private:
  template <class... Fields>
  Record& add(std::string word, const Fields&... fields) {
    return rest_.emplace_back(record_of(std::move(word), fields...));
  }

  void add_tensor(std::string word, const Buffer& buffer) {
    add(std::move(word), kRoleWords.at(static_cast<std::size_t>(buffer.role)), buffer.number);
  }

  void write_guards(const Sizes& sizes) {
    for (std::size_t i = 0; i < sizes.open.size(); ++i) {
      const OpenSize& size = sizes.open[i];
      const SizePlace& place = sizes.places[i];
      open_.push_back(record_of("open", size.name, size.smallest, size.largest, size.divisor,
                                size.unless_multiple_of.value_or(0), sizes.typical[i],
                                kPlaceWords.at(static_cast<std::size_t>(place.kind)), place.tensor,
                                place.axis));
    }
    add("arithmetic", name_of(sizes.arithmetic));
    for (const auto& [name, value] : sizes.integers) add("integer", name, position_of(value));
    for (const Value& length : sizes.leading) add("leading", position_of(length));
    for (const BufferRef& input : sizes.inputs) write_layout("input", *input);
    for (const BufferRef& output : sizes.outputs) write_layout("output", *output);
    for (const auto& [output, input] : sizes.overwrites) add("overwrite", output, input);
  }

  void write_layout(std::string word, const Buffer& buffer) {
    Record& record = add(std::move(word), name_of(buffer.dtype));
    for (std::size_t axis = 0; axis < buffer.shape.size(); ++axis) {
      record.fields.insert(record.fields.end(),
                           {position_of(buffer.shape[axis]), position_of(buffer.strides[axis])});
    }
  }

  void write_launch(const Variant::Launch& launch) {
    add("launch", launch.kernel, position_of(launch.blocks), launch.threads, launch.work,
        launch.polls, launch.reports);
    if (launch.shared_bytes > 0) add("shared", launch.shared_bytes);
    for (const Repeat& repeat : launch.repeats) {
      const std::string step = position_of(repeat.step);
      add("repeat", step, position_of(repeat.count));
    }
    for (const BufferRef& buffer : launch.buffers) add_tensor("tensor", *buffer);
    for (const Value& scalar : launch.scalars) {
      if (scalar->type == Type::kReal) {
        add("scalar", "real", scalar->parameter);
      } else {
        add("scalar", "int", position_of(scalar));
      }
    }
  }

  std::string position_of(const Value& value) {
    // Such a value only says where a size is computed.
    if (value.is(Kind::kIntrinsic)) return position_of(value[0]);
    if (const auto found = positions_.find(value); found != positions_.end()) return found->second;
    Record record = head_of(value);
    for (std::size_t i = 0; i < value->operands.size(); ++i) {
      if (value.is(Kind::kLinear)) record.fields.push_back(concat(value->coefficients[i]));
      record.fields.push_back(position_of(value[i]));
    }
    // Values that differ only in what is not stored are one expression.
    const auto [place, is_new] = by_fields_.emplace(record.fields, values_.size());
    if (is_new) values_.push_back(std::move(record));
    return positions_[value] = concat(place->second);
  }

  static Record head_of(const Value& value) {
    switch (value->kind) {
      case Kind::kConstant: {
        const std::int64_t bits = match(
            value->constant, [](double real) { return std::bit_cast<std::int64_t>(real); },
            [](auto number) { return std::int64_t{number}; });
        return record_of("value", name_of(value->type), bits);
      }
      case Kind::kParameter:
        return record_of("value", "parameter", value->parameter, value->typical);
      case Kind::kLinear: return record_of("value", "sum", value->offset);
      case Kind::kRoundedSize: return record_of("value", "rounded", name_of(value->arithmetic));
      case Kind::kApply: return record_of("value", "apply", primitive(value->prim).name);
      default: throw InternalError("a variant holds a value that is not a size");
    }
  }

  std::vector<Record> open_;
  std::vector<Record> values_;
  std::vector<Record> rest_;
  std::unordered_map<Value, std::string> positions_;
  std::map<std::vector<std::string>, std::size_t> by_fields_;
};

}  // namespace

std::string serialize(const Bundle& bundle) {
  std::vector<Record> records;
  for (const BundledOp& op : bundle) {
    records.push_back(record_of("op", serialize(op.recipe)));
    for (const BundledVariant& variant : op.variants) {
      Record& head =
          records.emplace_back(record_of("variant", variant.target, variant.mode.deterministic));
      const Parameters own = admit(variant.aligned.variant.guards, variant.call).value();
      for (const std::int64_t parameter : own) head.fields.push_back(concat(parameter));
      if (variant.mode.precision == Precision::kFast) records.push_back({"fast"});
      VariantWriter(variant.aligned).append_to(records);
      if (!variant.twin) continue;
      records.push_back({"twin"});
      VariantWriter(*variant.twin).append_to(records);
    }
  }
  return kBundleFormat.write(records);
}

}  // namespace og
