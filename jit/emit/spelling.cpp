#include "jit/emit/spelling.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "jit/ir/primitives.h"
#include "jit/support/error.h"
#include "jit/support/overloaded.h"
#include "jit/support/text.h"
#include "jit/value/interval.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

constexpr std::string_view kNarrow = "int";
constexpr std::string_view kWide = "og_i64";
/// Signed overflow is undefined in C, and the language's ints wrap.
constexpr std::string_view kWrapping = "og_u64";

bool is_wide(const Value& value) {
  return value->type == Type::kInt && !value->bounds.fits_32_bits();
}

/// The addresses of its elements.
Interval reach_of(const Buffer& buffer) {
  Interval reach{0, 0};
  for (std::size_t axis = 0; axis < buffer.shape.size(); ++axis) {
    const Interval index{0, std::max<std::int64_t>(buffer.shape[axis]->bounds.high - 1, 0)};
    reach = reach + index * buffer.strides[axis]->bounds;
  }
  return reach;
}

bool is_function(std::string_view spelling) { return spelling.starts_with("og_"); }

/// The type in which an int operation overflows nowhere along the way.
std::string_view working_type(const Value& value) {
  Interval reach{0, 0};
  if (value.is(Kind::kLinear)) {
    reach = hull(reach, {value->offset, value->offset});
    for (std::size_t i = 0; i < value->operands.size(); ++i) {
      const std::int64_t coefficient = value->coefficients[i];
      const Interval term = hull(value[i]->bounds, {0, 1}) * Interval{coefficient, coefficient};
      reach = reach + term;
    }
  }
  const bool may_wrap = value.is(Kind::kLinear) || value.is(Prim::kMul);
  if (may_wrap && (value->bounds.is_unbounded() || reach.is_unbounded())) return kWrapping;
  const bool wide = is_wide(value) || !reach.fits_32_bits() ||
                    std::any_of(value->operands.begin(), value->operands.end(), is_wide);
  return wide ? kWide : kNarrow;
}

std::string converted(std::string text, std::string_view from, std::string_view to) {
  return from == to ? std::move(text) : concat('(', to, ")(", text, ')');
}

std::string argument(const Value& parameter) {
  return concat('(', type_name(parameter), ')', name_of_parameter(parameter));
}

/// Whether the text is a name, a number, a call, an element or a cast of one of those.
bool holds_together(std::string_view text) {
  int depth = 0;
  for (const char c : text) {
    if (c == '(' || c == '[') ++depth;
    if (c == ')' || c == ']') --depth;
    if (depth == 0 && c == ' ') return false;
  }
  return !text.starts_with('-') && !text.starts_with('+');
}

}  // namespace

std::string identifier(std::string_view name, std::string_view ending) {
  constexpr std::size_t kLongest = 24;
  std::string safe;
  for (const char c : name.substr(0, kLongest)) {
    const bool letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    const bool follows = (c >= '0' && c <= '9') || (c == '_' && !safe.ends_with('_'));
    if (letter || (follows && !safe.empty())) safe += c;
  }
  if (safe.empty()) safe += 'v';
  // Macros are in capitals.
  if (safe[0] >= 'A' && safe[0] <= 'Z' && safe.size() > 1)
    safe[0] = static_cast<char>(safe[0] - 'A' + 'a');
  return concat(safe, safe.ends_with('_') ? "" : "_", ending);
}

std::string name_of(const Buffer& buffer) {
  static constexpr std::array<std::string_view, 6> kRoles{"in",    "out", "tmp",
                                                          "local", "own", "shared"};
  return identifier(buffer.name,
                    concat(kRoles.at(static_cast<std::size_t>(buffer.role)), buffer.number));
}

std::string name_of_parameter(const Value& parameter) {
  if (const auto* product = as<Intrinsic::HostProduct>(parameter))
    return concat("product", product->number);
  return identifier(parameter->label,
                    concat(parameter->type == Type::kReal ? "attr" : "size", parameter->parameter));
}

std::string name_of_variable(const Value& variable) {
  return identifier(variable->label, std::to_string(as<Intrinsic::Variable>(variable)->number));
}

std::string_view stored_type(DType dtype) {
  static constexpr std::array<std::string_view, 15> kTypes{
      "og_u8",  "og_i8",  "og_u8",  "og_i16", "og_u16", "int",      "og_u32",  "og_i64",
      "og_u64", "og_u16", "og_u16", "float",  "double", "og_key32", "og_key64"};
  return kTypes.at(static_cast<std::size_t>(dtype));
}

std::string_view type_name(const Value& value) {
  if (value->type == Type::kInt) return is_wide(value) ? kWide : kNarrow;
  if (is_key(value->type)) return value->type == Type::kKey32 ? "og_key32" : "og_key64";
  const auto* variable = as<Intrinsic::Variable>(value);
  if (variable != nullptr && variable->is_f64) return "double";
  return value->type == Type::kReal ? "og_real" : "og_bool";
}

std::string from_storage(DType dtype, const std::string& stored) {
  if (dtype == DType::kF16 || dtype == DType::kBF16)
    return concat("og_", name_of(dtype), "_to_f32(", stored, ')');
  return dtype == DType::kBool ? concat('(', stored, " != 0)") : stored;
}

std::string to_storage(DType dtype, const std::string& computed) {
  if (dtype == DType::kF16 || dtype == DType::kBF16)
    return concat("og_f32_to_", name_of(dtype), "(og_narrow(", computed, "))");
  return computed;
}

std::string ExpressionPrinter::operator()(const Value& value) const {
  const ExpressionPrinter& print = *this;
  switch (value->kind) {
    case Kind::kConstant: return literal(value);
    case Kind::kParameter: return argument(value);
    case Kind::kIndex: return value->label;
    case Kind::kLinear: return sum(value);
    case Kind::kApply:
      if (is_key(value->type)) return key_operation(value);
      return value->type == Type::kInt ? int_operation(value) : operation(value);
    case Kind::kKeyOf:
    case Kind::kTermOf:
      return concat("og_", name_of(value->type), "_of_", name_of(value[0]->type), '(',
                    print(value[0]), ')');

    case Kind::kFma: return concat("og_fma(", join(value->operands, ", ", print), ')');
    case Kind::kQuickRsqrt: return concat("og_quick_rsqrt(premise, ", print(value[0]), ')');
    case Kind::kQuick:
      return concat("og_quick_",
                    value->prim == Prim::kDiv ? "div" : primitive(value->prim).spelling.substr(3),
                    '(', join(value->operands, ", ", print), ')');
    case Kind::kWhole:
    case Kind::kRoundedSize: return widened(value[0], type_name(value));
    case Kind::kNarrowInt: return concat("og_to_narrow_int(", print(value[0]), ')');
    case Kind::kLoad: return masked(value);
    case Kind::kCheck:
      return concat("og_check(&noted, ", value->site, ", ", join(value->operands, ", ", print),
                    ')');
    case Kind::kIntrinsic: return intrinsic(value);
    default: throw InternalError("a value that has no spelling reached the emitter");
  }
}

std::string ExpressionPrinter::intrinsic(const Value& value) const {
  const ExpressionPrinter& print = *this;
  return match(
      value->lowered.value().intrinsic->operation,
      [&](const Intrinsic::WideLoad& /*load*/) { return masked(value); },
      [&](const Intrinsic::Extract& extract) {
        if (!value[0].depends_on(ids_.lane)) return print(value[0]);
        return value[0] == ids_.lane ? std::to_string(extract.lane)
                                     : concat(name_of_variable(value[0]), '[', extract.lane, ']');
      },
      [&](const Intrinsic::Shuffle& shuffle) {
        return concat("og_shuffle(", widened(value[0], type_name(value)), ", ", shuffle.bits, ')');
      },
      [&](const Intrinsic::Shared& /*array*/) -> std::string {
        throw InternalError("shared memory is spelt only where it is declared");
      },
      [&](const Intrinsic::Peer& /*peer*/) {
        return concat(print(value[0]), '[', print(value[1]), ']');
      },
      [&](const Intrinsic::HostProduct& /*product*/) { return argument(value); },
      [&](const Intrinsic::Variable& /*variable*/) {
        return concat(name_of_variable(value), value.depends_on(ids_.lane) ? "[lane]" : "");
      });
}

std::string ExpressionPrinter::masked(const Value& load) const {
  return is_true(load[0]) ? unmasked(load)
                          : concat(operand(load[0]), " ? ", unmasked(load), " : 0");
}

std::string ExpressionPrinter::operand(const Value& value) const {
  std::string text = (*this)(value);
  return holds_together(text) ? std::move(text) : concat('(', text, ')');
}

ExpressionPrinter::Address ExpressionPrinter::split(const Buffer& buffer,
                                                    const Value& address) const {
  // Neighbours share one pointer if their offsets stand apart. From a sum of ints, NVRTC may keep
  // one for each.
  const std::int64_t offset = address.is(Kind::kLinear) ? address->offset : 0;
  const Value rest = address - int_value(offset);
  // An address is used only where it is in range. There its low half says all, so the arithmetic
  // of the high half is dead code.
  const Interval lanes{0, ids_.lane->bounds.high};
  if (is_wide(rest) && (reach_of(buffer) - lanes - Interval{offset, offset}).fits_32_bits()) {
    return {widened(rest, kNarrow), offset};
  }
  if (address->bounds.is_unbounded() || rest->bounds.is_unbounded()) return {operand(address), 0};
  return {operand(rest), offset};
}

std::string ExpressionPrinter::pointer(const Buffer& buffer, const Value& address) const {
  const auto [rest, offset] = split(buffer, address);
  return concat(name_of(buffer), " + ", rest,
                offset == 0 ? "" : concat(" + ", operand(int_value(offset))));
}

std::string ExpressionPrinter::element(const Buffer& buffer, const Value& address,
                                       Lanes lanes) const {
  if (lanes != Lanes::kApart) return concat('(', pointer(buffer, address), ")[lane]");
  const auto [rest, offset] = split(buffer, address);
  if (offset == 0) return concat(name_of(buffer), '[', rest, ']');
  return concat('(', name_of(buffer), " + ", rest, ")[", literal(int_value(offset)), ']');
}

std::string ExpressionPrinter::unmasked(const Value& load) const {
  return from_storage(load->buffer->dtype, element(*load->buffer, load[1], lanes_loaded(load)));
}

std::string ExpressionPrinter::literal(const Value& value) const {
  if (value->type == Type::kBool) return is_true(value) ? "1" : "0";
  if (is_key(value->type)) return concat('(', type_name(value), ")0");
  if (const auto number = int_constant(value)) {
    if (*number == Interval{}.low) return concat('(', *number + 1, "LL - 1)");
    return concat(*number, is_wide(value) ? "LL" : "");
  }
  const double real = round_to(arithmetic_, std::get<double>(value->constant));
  if (std::isnan(real)) return "OG_NAN";
  if (std::isinf(real)) return real > 0 ? "OG_INF" : "-OG_INF";
  std::array<char, 32> digits{};
  const bool single = arithmetic_ == DType::kF32;
  char* const end = digits.data() + digits.size();
  std::string text(digits.data(),
                   single ? std::to_chars(digits.data(), end, static_cast<float>(real)).ptr
                          : std::to_chars(digits.data(), end, real).ptr);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return single ? text + 'f' : text;
}

std::string ExpressionPrinter::widened(const Value& value, std::string_view type) const {
  return type == type_name(value) ? operand(value) : concat('(', type, ')', operand(value));
}

std::string ExpressionPrinter::sum(const Value& linear) const {
  const std::string_view type = working_type(linear);
  std::string text;
  const auto add = [&](std::int64_t coefficient, const std::string& term) {
    const bool subtracts = coefficient < 0 && coefficient != Interval{}.low;
    const std::string size = literal(int_value(subtracts ? -coefficient : coefficient));
    text += text.empty() ? (subtracts ? "-" : "") : (subtracts ? " - " : " + ");
    text += term.empty() ? size : size == "1" ? term : concat(term, " * ", size);
  };
  for (std::size_t i = 0; i < linear->operands.size(); ++i)
    add(linear->coefficients[i], widened(linear[i], type));
  if (linear->offset != 0) add(linear->offset, "");
  return converted(std::move(text), type, type_name(linear));
}

std::string ExpressionPrinter::operation(const Value& value) const {
  const std::string_view spelling = primitive(value->prim).spelling;
  const auto as_operand = [&](const Value& part) { return operand(part); };

  if (is_function(spelling)) return concat(spelling, '(', join(value->operands, ", ", *this), ')');
  if (value->operands.size() == 1) return concat(spelling, operand(value[0]));
  return join(value->operands, concat(' ', spelling, ' '), as_operand);
}

std::string ExpressionPrinter::key_operation(const Value& value) const {
  if (value.is(Prim::kSelect))
    return concat(operand(value[0]), " ? ", operand(value[1]), " : ", operand(value[2]));
  return concat("og_max_", name_of(value->type), '(', join(value->operands, ", ", *this), ')');
}

std::string ExpressionPrinter::int_operation(const Value& value) const {
  if (value.is(Prim::kToInt))
    return value[0]->type == Type::kBool ? widened(value[0], kNarrow) : operation(value);
  std::string_view spelling = primitive(value->prim).spelling;
  std::string_view type = working_type(value);
  if (value.is(Prim::kShiftLeft) || value.is(Prim::kShiftRight)) type = kWide;
  const bool divides = value.is(Prim::kFloorDiv) || value.is(Prim::kMod);
  if (divides && value[0]->bounds.low >= 0 && value[1]->bounds.low > 0) {
    spelling = value.is(Prim::kMod) ? "%" : "/";
    const bool is_short = std::max(value[0]->bounds.high, value[1]->bounds.high) <=
                          std::numeric_limits<std::uint32_t>::max();
    type = is_short ? "og_u32" : "og_u64";
  }
  const auto as_type = [&](const Value& part) { return widened(part, type); };
  std::string text;
  if (value.is(Prim::kSelect)) {
    text = concat(operand(value[0]), " ? ", as_type(value[1]), " : ", as_type(value[2]));
  } else if (is_function(spelling)) {
    text = concat(spelling, type == kWide ? "_i64(" : "_i32(", join(value->operands, ", ", as_type),
                  ')');
  } else {
    text = join(value->operands, concat(' ', spelling, ' '), as_type);
  }
  return converted(std::move(text), type, type_name(value));
}

}  // namespace og
