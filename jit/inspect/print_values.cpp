#include "jit/inspect/print_values.h"

#include <array>

#include "jit/ir/primitives.h"
#include "jit/ir/print/print.h"
#include "jit/lower/intrinsic.h"
#include "jit/support/overloaded.h"
#include "jit/support/text.h"

namespace og {
namespace {

constexpr std::size_t kLongestRepeated = 16;
constexpr std::size_t kLongestInline = 100;

}  // namespace

std::string_view name_of(Combine combine) {
  static constexpr std::array<std::string_view, 10> kNames{
      "sum",    "prod",   "any",          "max",           "min",
      "argmax", "argmin", "sum_in_order", "prod_in_order", "sum_in_f64"};
  return kNames.at(static_cast<std::size_t>(combine));
}

ValuePrinter::ValuePrinter(const Values& roots) {
  std::unordered_map<Value, int> uses;
  for (const Value& root : roots) ++uses[root];
  visit(roots, [&](const Value& node) {
    for (const Value& operand : node->operands) ++uses[operand];
  });
  std::unordered_map<std::string, std::size_t> namesakes;
  int numbered = 0;
  visit(roots, [&](const Value& node) {
    Text spelt = spell(node);
    if (node.is(Kind::kIndex)) {
      spelt.text.append(namesakes[node->label]++, '\'');
    } else if (spelt.text.size() > (uses[node] > 1 ? kLongestRepeated : kLongestInline)) {
      const std::string name = concat('%', numbered++);
      definitions_ += concat("  ", name, " = ", spelt.text, '\n');
      spelt = {name};
    }
    texts_.emplace(node, std::move(spelt));
  });
}

std::string ValuePrinter::operator()(const Value& value) const { return texts_.at(value).text; }

std::string ValuePrinter::list(const Values& values) const {
  return join(values, ", ", std::cref(*this));
}

std::string ValuePrinter::ranges(const Values& loops) const {
  return join(loops, ", ", [&](const Value& loop) {
    return concat((*this)(loop), " < ", (*this)(extent_of(loop)));
  });
}

ValuePrinter::Text ValuePrinter::spell(const Value& value) const {
  const Values& operands = value->operands;
  switch (value->kind) {
    case Kind::kConstant: return {print(Expr::literal(value->constant))};
    case Kind::kParameter:
    case Kind::kIndex: return {value->label};
    case Kind::kLinear: return {sum(value), true};
    case Kind::kApply: return application(value);
    case Kind::kElement: return {concat(value->buffer->name, '[', list(operands), ']')};
    case Kind::kLoad: return {load(value, "")};
    case Kind::kFold:
      return {concat(name_of(value->combine), '(', list({operands.begin() + 1, operands.end()}),
                     " for ", ranges({value[0]}), ')')};
    case Kind::kFma: return {call("fma", operands)};
    case Kind::kQuickRsqrt: return {call("quick_rsqrt", operands)};
    case Kind::kQuick: return {concat("quick(", application(value).text, ')')};
    case Kind::kWhole:
    case Kind::kRoundedSize: return {call("whole", operands)};
    case Kind::kNarrowInt: return {call("narrow_int", operands)};
    case Kind::kKeyOf: return {call("key", operands)};
    case Kind::kTermOf: return {call("term", operands)};
    case Kind::kUnknown: return {call("unknown", operands)};
    case Kind::kCheck: return {call("check", {value[0]})};
    case Kind::kAfter: return {concat(operand(value[0]), " after ", operand(value[1])), true};
    case Kind::kIntrinsic: break;
  }
  return {intrinsic(value)};
}

std::string ValuePrinter::operand(const Value& value) const {
  const auto& [text, is_infix] = texts_.at(value);
  return is_infix ? concat('(', text, ')') : text;
}

std::string ValuePrinter::call(std::string_view function, const Values& operands) const {
  return concat(function, '(', list(operands), ')');
}

std::string ValuePrinter::load(const Value& value, std::string_view lanes) const {
  return concat(value->buffer->name, '[', (*this)(value[1]), lanes,
                is_true(value[0]) ? "" : " if " + (*this)(value[0]), ']');
}

std::string ValuePrinter::sum(const Value& linear) const {
  std::string text;
  const auto add = [&](std::int64_t coefficient, const std::string& term) {
    const std::string size = std::to_string(coefficient).substr(coefficient < 0 ? 1 : 0);
    if (!text.empty()) text += coefficient < 0 ? " - " : " + ";
    if (text.empty() && coefficient < 0) text += '-';
    if (term.empty() || size != "1") text += size;
    if (!term.empty()) text += size == "1" ? term : " * " + term;
  };
  for (std::size_t i = 0; i < linear->operands.size(); ++i)
    add(linear->coefficients[i], operand(linear[i]));
  if (linear->offset != 0) add(linear->offset, "");
  return text;
}

ValuePrinter::Text ValuePrinter::application(const Value& value) const {
  if (value.is(Prim::kSelect)) {
    return {concat(operand(value[1]), " if ", operand(value[0]), " else ", operand(value[2])),
            true};
  }
  const std::string_view name = primitive(value->prim).name;
  if (value->operands.size() == 1 || (name.size() > 2 && !value.is(Prim::kAnd)))
    return {call(name, value->operands)};
  return {join(value->operands, concat(' ', name, ' '),
               [&](const Value& part) { return operand(part); }),
          true};
}

std::string ValuePrinter::intrinsic(const Value& value) const {
  return match(
      value->lowered.value().intrinsic->operation,
      [&](const Intrinsic::WideLoad& /*load*/) { return load(value, " + lane"); },
      [&](const Intrinsic::Extract& extract) {
        return concat(operand(value[0]), ".lane", extract.lane);
      },
      [&](const Intrinsic::Shuffle& shuffle) {
        return concat("shuffle(", (*this)(value[0]), ", ", shuffle.bits, ')');
      },
      [&](const Intrinsic::Shared& /*array*/) { return call("shared", value->operands); },
      [&](const Intrinsic::Peer& /*peer*/) {
        return concat(operand(value[0]), '[', (*this)(value[1]), ']');
      },
      [&](const Intrinsic::HostProduct& /*product*/) { return call("from_host", value->operands); },
      [&](const Intrinsic::Variable& variable) {
        return concat(value->label, '_', variable.number);
      });
}

}  // namespace og
