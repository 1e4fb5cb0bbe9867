// A checksum catches accidents only, so each number that will be used as an index is checked too.
#include <algorithm>
#include <bit>
#include <climits>
#include <map>

#include "jit/call/bind.h"
#include "jit/ir/limits.h"
#include "jit/ir/primitives.h"
#include "jit/ir/signature.h"
#include "jit/program/guards.h"
#include "jit/runtime/bundle/bundle.h"
#include "jit/runtime/bundle/cursor.h"
#include "jit/runtime/bundle/format.h"
#include "jit/support/error.h"
#include "jit/support/text.h"

namespace og {
namespace {

using Int = std::int64_t;

/// Expressions are evaluated by recursion.
constexpr int kTallestExpression = 1000;
constexpr Int kMostParameters = 4 * kMaxListLength;

/// The table of a variant's `value` records.
class Expressions {
 public:
  explicit Expressions(RecordCursor& cursor) : cursor_(cursor) {
    while (cursor.accept("value")) {
      Extent extent;
      const Value value = read(extent);
      cursor.require(++extent.height <= kTallestExpression);
      values_.push_back(value);
      extents_.push_back(extent);
    }
  }

  /// The next field, as an int that the first `parameters` decide.
  Value size(std::size_t parameters) {
    const std::size_t at = cursor_.index(values_.size());
    cursor_.require(values_[at]->type == Type::kInt && values_[at].is_static() &&
                    extents_[at].parameters <= parameters);
    return values_[at];
  }

 private:
  struct Extent {
    int height = 0;
    std::size_t parameters = 0;  // One more than the highest number among them.
  };

  Value operand(Extent& extent) {
    const std::size_t at = cursor_.index(values_.size());
    extent = {std::max(extent.height, extents_[at].height),
              std::max(extent.parameters, extents_[at].parameters)};
    return values_[at];
  }

  Value read(Extent& extent) {
    const std::string& kind = cursor_.text();
    if (kind == "bool") return constant(cursor_.flag());
    if (kind == "int") return int_value(cursor_.number());
    if (kind == "real") return constant(std::bit_cast<double>(cursor_.number()));
    Value::Node node{.kind = Kind::kApply, .type = Type::kInt};
    if (kind == "parameter") {
      node.kind = Kind::kParameter;
      node.parameter = static_cast<int>(cursor_.index(kMostParameters));
      node.typical = cursor_.number();
      extent.parameters = node.parameter + 1;
    } else if (kind == "sum") {
      node.kind = Kind::kLinear;
      node.offset = cursor_.number();
      while (cursor_.has_field()) {
        node.coefficients.push_back(cursor_.number());
        cursor_.require(node.operands.emplace_back(operand(extent))->type == Type::kInt);
      }
    } else if (kind == "rounded") {
      node.kind = Kind::kRoundedSize;
      node.arithmetic = cursor_.dtype(DType::kF32, DType::kF64);
      cursor_.require(node.operands.emplace_back(operand(extent))->type == Type::kReal);
    } else {
      cursor_.require(kind == "apply");
      const std::string& name = cursor_.text();
      while (cursor_.has_field()) node.operands.push_back(operand(extent));
      cursor_.require(find_primitive(name, node));
    }
    return Value(std::move(node));
  }

  /// Some names stand for two, as `-` does. One that takes two of a type, and gives that type, may
  /// have more.
  static bool find_primitive(const std::string& name, Value::Node& node) {
    std::vector<Type> types;
    for (const Value& each : node.operands) types.push_back(each->type);
    for (const Primitive& row : primitives()) {
      if (row.name != name) continue;
      const bool is_chain = row.arity == 2 && types.size() > 2;
      const std::optional<Type> result =
          result_type_if_any(row.prim, std::span(types).first(is_chain ? 2 : types.size()));
      if (!result || (is_chain && std::ranges::count(types, *result) != std::ssize(types)))
        continue;
      node.prim = row.prim;
      node.type = *result;
      return true;
    }
    return false;
  }

  RecordCursor& cursor_;
  Values values_;
  std::vector<Extent> extents_;
};

class VariantReader {
 public:
  VariantReader(RecordCursor& cursor, const Op& op)
      : cursor_(cursor), op_(op), reads_(inputs_read(op)) {}

  CompiledVariant read() && {
    while (cursor_.accept("open")) read_open_size();
    expressions_.emplace(cursor_);
    read_guards();
    while (cursor_.accept("slot")) read_slot(variant_.slots.emplace_back());
    while (cursor_.accept("clear")) {
      cursor_.require(variant_.cleared.emplace_back(tensor())->role != Buffer::Role::kInput);
    }
    while (cursor_.accept("site")) {
      variant_.sites.push_back({cursor_.text(), cursor_.text(),
                                static_cast<int>(cursor_.number(0, INT_MAX)),
                                static_cast<int>(cursor_.number(AccessSite::kValue, INT_MAX))});
    }
    while (cursor_.accept("launch")) read_launch();
    cursor_.expect("code");
    std::string code = cursor_.text();
    cursor_.require(code.empty() == variant_.launches.empty());
    return {std::move(variant_), std::move(code)};
  }

 private:
  Value size() { return expressions_->size(sizes_.open.size()); }

  void read_open_size() {
    OpenSize size{cursor_.text(), cursor_.number(), cursor_.number(), cursor_.number(1)};
    if (const Int excluded = cursor_.number(0); excluded != 0) size.unless_multiple_of = excluded;
    sizes_.typical.push_back(cursor_.number());
    cursor_.require(
        !__builtin_mul_overflow(sizes_.typical.back(), size.divisor, &size.typical.emplace()));
    sizes_.open.push_back(std::move(size));
    sizes_.places.push_back({static_cast<SizePlace::Kind>(cursor_.one_of(kPlaceWords)),
                             cursor_.index(INT_MAX), cursor_.index(kMaxRank)});
  }

  void read_guards() {
    cursor_.expect("arithmetic");
    sizes_.arithmetic = cursor_.dtype(DType::kF32, DType::kF64);
    while (cursor_.accept("integer")) {
      const std::string& name = cursor_.text();
      cursor_.require(sizes_.integers.emplace(name, size()).second);
    }
    while (cursor_.accept("leading")) sizes_.leading.push_back(size());
    for (const Input& input : op_.inputs)
      read_layout(Buffer::Role::kInput, input.name, sizes_.inputs);
    for (const Output& output : op_.outputs)
      read_layout(Buffer::Role::kOutput, output.name, sizes_.outputs);
    while (cursor_.accept("overwrite"))
      sizes_.overwrites.push_back(
          {cursor_.index(op_.outputs.size()), cursor_.index(op_.inputs.size())});
    for (std::size_t size = 0; size < sizes_.open.size(); ++size) {
      if (!exists(sizes_.open[size].name, sizes_.places[size]))
        kBundleFormat.damaged(concat("no call has a size ", sizes_.open[size].name));
    }
  }

  [[nodiscard]] bool exists(const std::string& name, const SizePlace& place) const {
    if (place.kind == SizePlace::Kind::kNamed) return sizes_.integers.contains(name);
    if (place.kind == SizePlace::Kind::kLeading) return place.axis < sizes_.leading.size();
    const auto& tensors =
        place.kind == SizePlace::Kind::kInputStride ? sizes_.inputs : sizes_.outputs;
    return place.tensor < tensors.size() && place.axis < tensors[place.tensor]->shape.size();
  }

  void read_layout(Buffer::Role role, const std::string& name, std::vector<BufferRef>& buffers) {
    cursor_.expect(kRoleWords.at(static_cast<std::size_t>(role)));
    Buffer buffer{role, static_cast<int>(buffers.size()), name,
                  cursor_.dtype(DType::kBool, DType::kF64)};
    while (cursor_.has_field()) {
      buffer.shape.push_back(size());
      buffer.strides.push_back(size());
    }
    buffers.push_back(std::make_shared<const Buffer>(std::move(buffer)));
  }

  void read_slot(std::vector<BufferRef>& slot) {
    while (cursor_.accept("scratch")) {
      Buffer buffer{Buffer::Role::kScratch, static_cast<int>(cursor_.index(INT_MAX)), "scratch",
                    cursor_.dtype(DType::kBool, DType::kKey64)};
      while (cursor_.has_field()) buffer.shape.push_back(size());
      const BufferRef& added = slot.emplace_back(std::make_shared<const Buffer>(std::move(buffer)));
      cursor_.require(scratch_.emplace(added->number, added).second);
    }
  }

  BufferRef tensor() {
    const auto role = static_cast<Buffer::Role>(cursor_.one_of(kRoleWords));
    if (role == Buffer::Role::kOutput) return sizes_.outputs[cursor_.index(op_.outputs.size())];
    if (role == Buffer::Role::kInput) {
      const std::size_t input = cursor_.index(op_.inputs.size());
      cursor_.require(reads_[input]);
      return sizes_.inputs[input];
    }
    const auto found = scratch_.find(cursor_.number());
    cursor_.require(found != scratch_.end());
    return found->second;
  }

  void read_launch() {
    Variant::Launch launch{.kernel = cursor_.text(),
                           .blocks = size(),
                           .threads = static_cast<int>(cursor_.number(1, INT_MAX)),
                           .work = cursor_.number(0)};
    launch.polls = cursor_.flag();
    launch.reports = cursor_.flag();
    if (cursor_.accept("shared"))
      launch.shared_bytes = static_cast<int>(cursor_.number(1, INT_MAX));
    // The step of each repeat is one more parameter.
    std::size_t parameters = sizes_.open.size();
    while (cursor_.accept("repeat")) {
      const Value step = expressions_->size(kMostParameters);
      cursor_.require(step.is(Kind::kParameter) &&
                      static_cast<std::size_t>(step->parameter) >= parameters);
      launch.repeats.push_back({step, expressions_->size(parameters)});
      parameters = step->parameter + 1;
    }
    while (cursor_.accept("tensor")) launch.buffers.push_back(tensor());
    while (cursor_.accept("scalar")) launch.scalars.push_back(scalar(parameters));
    const std::size_t others = (launch.polls ? 1 : 0) + (launch.reports ? 2 : 0);
    cursor_.require(launch.buffers.size() + launch.scalars.size() + others <= kMaxKernelArguments);
    variant_.launches.push_back(std::move(launch));
  }

  Value scalar(std::size_t parameters) {
    const std::string& type = cursor_.text();
    if (type == "int") return expressions_->size(parameters);
    cursor_.require(type == "real");
    const std::size_t real =
        cursor_.index(std::ranges::count(op_.attributes, Type::kReal, &Attribute::type));
    return Value(
        {.kind = Kind::kParameter, .type = Type::kReal, .parameter = static_cast<int>(real)});
  }

  RecordCursor& cursor_;
  const Op& op_;
  std::vector<bool> reads_;
  Variant variant_;
  Sizes& sizes_ = variant_.guards;
  std::optional<Expressions> expressions_;
  std::map<Int, BufferRef> scratch_;
};

/// Whether the op, as this release builds it, takes that call and names its sizes alike.
bool fits(const Op& op, const Call& call) {
  try {
    const Call bound = bind_call(op, call.inputs, attributes_of(op, call), choices_of(call));
    return bound.integers == call.integers && bound.leading == call.leading;
  } catch (const ArgumentError&) {
    return false;
  }
}

BundledVariant read_variant(RecordCursor& cursor, const Op& op) {
  BundledVariant bundled{cursor.text(), {cursor.flag()}};
  Parameters own;
  while (cursor.has_field()) own.push_back(cursor.number());
  if (cursor.accept("fast")) bundled.mode.precision = Precision::kFast;
  bundled.aligned = VariantReader(cursor, op).read();
  if (cursor.accept("twin")) bundled.twin = VariantReader(cursor, op).read();

  const Sizes& guards = bundled.aligned.variant.guards;
  if (own.size() == guards.open.size() &&
      (!bundled.twin || bundled.twin->variant.guards == guards)) {
    bundled.call = call_at(guards, own);
    if (fits(op, bundled.call) && admit(guards, bundled.call)) return bundled;
  }
  kBundleFormat.damaged(concat("some of its kernels do not fit the op ", op.name));
}

}  // namespace

Bundle parse_bundle(std::string_view bytes) {
  RecordCursor cursor(bytes);
  Bundle bundle;
  while (cursor.accept("op")) {
    BundledOp& bundled = bundle.emplace_back(BundledOp{parse_recipe(cursor.text())});
    const Op op = build(bundled.recipe);
    while (cursor.accept("variant")) bundled.variants.push_back(read_variant(cursor, op));
  }
  cursor.expect_end();
  return bundle;
}

}  // namespace og
