#include "jit/program/print.h"

#include <array>
#include <unordered_map>

#include "jit/ir/primitives.h"
#include "jit/ir/print/print.h"
#include "jit/support/text.h"

namespace og {
namespace {

std::string_view name_of(Combine combine) {
  static constexpr std::array<std::string_view, 10> kNames{
      "sum",    "prod",   "any",          "max",           "min",
      "argmax", "argmin", "sum_in_order", "prod_in_order", "sum_in_f64"};
  return kNames.at(static_cast<std::size_t>(combine));
}

class NestPrinter {
 public:
  explicit NestPrinter(const Nest& nest) {
    std::unordered_map<Value, int> uses;
    visit(nest.roots(), [&](const Value& node) {
      for (const Value& operand : node->operands) ++uses[operand];
    });
    visit(nest.roots(), [&](const Value& node) {
      if (uses[node] < 2 || node->operands.empty() || node.is(Kind::kIndex)) return;
      const std::string name = concat('%', names_.size());
      text_ += concat("  ", name, " = ", show(node), '\n');
      names_.emplace(node, name);
    });
    for (const Store& store : nest.stores) print_store(store);
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  void print_store(const Store& store) {
    text_ += concat("  ", store.buffer->name, '[', list(store.indices, ", "),
                    store.accumulates ? "] += " : "] = ", show(store.value), '\n');
    if (!is_true(store.guard)) text_ += concat("    if ", show(store.guard), '\n');
    const auto print_loops = [&](std::string_view role, const Values& loops) {
      if (loops.empty()) return;
      text_ += concat("    ", role, ' ',
                      join(loops, ", ", [&](const Value& loop) { return range(loop); }), '\n');
    };
    print_loops("owned by", store.owned);
    print_loops("scattered by", store.scattered);
    print_loops(concat(name_of(store.combine), " for"), store.folded);
  }

  std::string range(const Value& loop) { return concat(show(loop), " < ", show(extent_of(loop))); }

  std::string list(const Values& values, std::string_view separator) {
    return join(values, separator, [&](const Value& value) { return show(value); });
  }

  std::string show(const Value& value) {
    if (const auto named = names_.find(value); named != names_.end()) return named->second;
    const Values& operands = value->operands;
    switch (value->kind) {
      case Kind::kConstant: return print(Expr::literal(value->constant));
      case Kind::kParameter: return value->label;
      case Kind::kIndex: return concat(value->label, '#', value->number);
      case Kind::kLinear: {
        std::string terms;
        for (std::size_t i = 0; i < operands.size(); ++i) {
          terms += concat(value->coefficients[i], " * ", show(operands[i]), " + ");
        }
        return concat('(', terms, value->number, ')');
      }
      case Kind::kApply: {
        const std::string_view name = primitive(value->prim).name;
        const bool infix = operands.size() > 1 && (name.size() <= 2 || value.is(Prim::kAnd)) &&
                           !value.is(Prim::kSelect);
        return infix ? concat('(', list(operands, concat(' ', name, ' ')), ')')
                     : concat(name, '(', list(operands, ", "), ')');
      }
      case Kind::kElement: return concat(value->buffer->name, '[', list(operands, ", "), ']');
      case Kind::kLoad:
        return concat(value->buffer->name, '[', show(value[1]),
                      is_true(value[0]) ? "" : " if " + show(value[0]), ']');
      case Kind::kFold:
        return concat(name_of(value->combine), '(',
                      list(Values(operands.begin() + 1, operands.end()), " at "), " for ",
                      range(value[0]), ')');
      case Kind::kFma: return concat("fma(", list(operands, ", "), ')');
      case Kind::kQuickRsqrt:
        return concat("rsqrt(", show(value[0]), ", quick if ", show(value[1]), ')');
      case Kind::kWhole:
      case Kind::kRoundedSize: return concat("whole(", show(value[0]), ')');
      case Kind::kNarrowInt: return concat("narrow_int(", show(value[0]), ')');
      case Kind::kCheck: return concat("check(", show(value[0]), ')');
      default: return concat('(', list(operands, " after "), ')');
    }
  }

  std::string text_;
  std::unordered_map<Value, std::string> names_;
};

}  // namespace

std::string print(const Program& program) {
  std::string text;
  for (const BufferRef& buffer : program.cleared) text += concat("clear ", buffer->name, '\n');
  for (const Nest& nest : program.nests) text += concat("nest\n", NestPrinter(nest).text());
  return text;
}

}  // namespace og
