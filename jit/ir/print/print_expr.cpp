#include "jit/ir/print/print_expr.h"

#include <algorithm>
#include <utility>

#include "jit/ir/names.h"
#include "jit/ir/signature.h"
#include "jit/support/overloaded.h"
#include "jit/support/text.h"

namespace og {
namespace {

/// From how many operations on a part is named, if it is shared and if it is not.
struct Threshold {
  int shared;
  int single;
};
constexpr Threshold kForLet = {3, 20};
constexpr Threshold kForFunction = {24, 96};

std::string numbered(std::string_view stem, int number) {
  if (number == 1) return std::string(stem);
  return concat(stem, stem.back() >= '0' && stem.back() <= '9' ? "_" : "", number);
}

bool is_optional(const Op& op, const std::string& name) {
  const auto input = std::ranges::find(op.inputs, name, &Input::name);
  return input != op.inputs.end() && input->optional;
}

}  // namespace

ExprPrinter::ExprPrinter(const Op& op) : op_(&op) {
  open();
  for (const Attribute& attribute : op.attributes) {
    const std::string tuple(tuple_of(attribute.name));
    if (tuple.empty()) {
      declare(attribute.name);
    } else if (!symbols_.contains(tuple)) {
      declare(tuple, {integer(static_cast<std::int64_t>(count_members(op, tuple)))});
    }
  }
  const auto declare_tensor = [&](const auto& tensor) {
    declare(tensor.name, tensor.shape);
    for (const Expr& size : tensor.shape) {
      count_use(size);
      visit(size, [&](const Expr& part) {
        if (part.kind() == Expr::Kind::kVariable && !symbols_.contains(part.name()))
          declare(part.name());
      });
    }
  };
  std::ranges::for_each(op.inputs, declare_tensor);
  std::ranges::for_each(op.outputs, declare_tensor);
}

void ExprPrinter::count_use(const Expr& root) {
  if (++scopes_.back().uses[root] > 1) return;
  for (const Phrase::Part& part : phrase_of(root, *op_).parts()) count_use(part.expr);
}

bool ExprPrinter::is_shared(const Expr& expr) const {
  for (std::size_t level = scopes_.size(); level-- > 0;) {
    const auto counted = scopes_[level].uses.find(expr);
    if (counted != scopes_[level].uses.end()) return counted->second > 1;
  }
  return false;
}

void ExprPrinter::close() {
  for (const std::string& spelling : scopes_.back().spellings) taken_.erase(spelling);
  for (const Expr& expr : scopes_.back().aliased) aliases_.erase(expr);
  scopes_.pop_back();
}

std::string ExprPrinter::declare(const std::string& name, std::vector<Expr> shape) {
  const std::string_view stem = stem_of(name).empty() ? "t" : stem_of(name);
  std::string spelling(stem);
  for (int number = 2; is_reserved(spelling) || !taken_.insert(spelling).second; ++number) {
    spelling = numbered(stem, number);
  }
  scopes_.back().spellings.push_back(spelling);
  symbols_[name] = {spelling, std::move(shape), scopes_.size()};
  return spelling;
}

void ExprPrinter::remember(const Expr& value, const std::string& name) {
  if (!value.operands().empty()) alias(value, {symbols_.at(name).spelling, {name}});
}

void ExprPrinter::alias(const Expr& expr, Alias alias) {
  if (aliases_.emplace(expr, std::move(alias)).second) scopes_.back().aliased.push_back(expr);
}

void ExprPrinter::find_unguarded(const Expr& expr, Naming& naming) const {
  if (aliases_.contains(expr) || !naming.unguarded.insert(expr).second) return;
  for (const Phrase::Part& part : phrase_of(expr, *op_).parts()) {
    if (!part.guarded) find_unguarded(part.expr, naming);
  }
}

int ExprPrinter::name_parts(const Phrase& phrase, Naming& naming) {
  int weight = 0;
  for (const Phrase::Part& part : phrase.parts()) weight += name_if_long(part.expr, naming);
  return weight;
}

int ExprPrinter::name_if_long(const Expr& expr, Naming& naming) {
  if (expr.operands().empty() || aliases_.contains(expr)) return 0;
  if (const auto known = naming.weights.find(expr); known != naming.weights.end())
    return known->second;
  const int weight = 1 + name_parts(phrase_of(expr, *op_), naming);
  const auto reaches = [&](Threshold threshold) {
    return weight >= (is_shared(expr) ? threshold.shared : threshold.single);
  };
  if (naming.unguarded.contains(expr) && reaches(kForLet)) {
    const std::string value = render(expr, Precedence::kConditional);
    const std::string name = concat("t.printed.", symbols_.size());
    naming.lines->push_back(concat("let ", declare(name), " = ", value));
    remember(expr, name);
    return 0;
  }
  if (!reaches(kForFunction)) return naming.weights[expr] = weight;
  std::set<std::string> outer = std::exchange(mentions_, {});
  const std::string body = render(expr, Precedence::kConditional);
  std::set<std::string> needs = std::exchange(mentions_, std::move(outer));
  alias(expr, {define("shared_part", needs, " = " + body), needs});
  return 0;
}

void ExprPrinter::prepare(const std::vector<Expr>& roots, Lines& lines) {
  Naming naming{.lines = &lines};
  for (const Expr& root : roots) find_unguarded(root, naming);
  for (const Expr& root : roots) {
    if (is_shared(root)) {
      name_if_long(root, naming);
    } else if (!aliases_.contains(root)) {
      name_parts(phrase_of(root, *op_), naming);
    }
  }
}

void ExprPrinter::prepare_parts(const Expr& value, Lines& lines) {
  Naming naming{.lines = &lines};
  find_unguarded(value, naming);
  if (!aliases_.contains(value)) name_parts(phrase_of(value, *op_), naming);
}

bool ExprPrinter::is_short(const Expr& expr) const {
  std::vector<Expr> waiting = {expr};
  int weight = 0;
  while (!waiting.empty() && weight < kForLet.single) {
    const Expr next = waiting.back();
    waiting.pop_back();
    if (next.operands().empty() || aliases_.contains(next)) continue;
    ++weight;
    for (const Phrase::Part& part : phrase_of(next, *op_).parts()) waiting.push_back(part.expr);
  }
  return weight < kForLet.single;
}

std::string ExprPrinter::text(const Expr& root, Precedence loosest) {
  Naming without_lets{};
  if (!aliases_.contains(root)) name_parts(phrase_of(root, *op_), without_lets);
  return render(root, loosest);
}

std::string ExprPrinter::target(const Write& write) {
  const Phrase element =
      phrase_of(Expr::read(write.target, write.value.type(), write.indices), *op_);
  Naming without_lets{};
  name_parts(element, without_lets);
  return render(element);
}

std::string ExprPrinter::render(const Expr& expr, Precedence loosest) {
  if (const auto found = aliases_.find(expr); found != aliases_.end()) {
    mentions_.insert(found->second.mentions.begin(), found->second.mentions.end());
    return found->second.text;
  }
  const Phrase phrase = phrase_of(expr, *op_);
  return phrase.precedence < loosest ? concat('(', render(phrase), ')') : render(phrase);
}

std::string ExprPrinter::render(const Phrase& phrase) {
  std::string rendered;
  for (const Phrase::Piece& piece : phrase.pieces) {
    rendered += match(
        piece, [](const std::string& words) { return words; },
        [&](const Phrase::Part& part) { return render(part.expr, part.loosest); },
        [&](const Phrase::Name& name) {
          const auto symbol = symbols_.find(name.name);
          if (symbol == symbols_.end()) return std::string(stem_of(name.name));
          mentions_.insert(name.name);
          return symbol->second.spelling;
        });
  }
  return rendered;
}

std::string ExprPrinter::outline(const std::string& purpose,
                                 const std::function<std::string(Lines&)>& print) {
  std::set<std::string> outer = std::exchange(mentions_, {});
  open();
  Lines body;
  std::string value = print(body);
  std::erase_if(mentions_,
                [&](const std::string& name) { return symbols_.at(name).depth >= scopes_.size(); });
  if (!body.empty()) {
    value = define(purpose, mentions_,
                   concat(" {\n  ", join(body, "\n  "), "\n  return ", value, "\n}"));
  }
  close();
  mentions_.merge(outer);
  return value;
}

std::string ExprPrinter::define(const std::string& purpose, const std::set<std::string>& needs,
                                const std::string& body) {
  Lines parameters;
  Lines arguments;
  std::set<std::string> sizes;  // Those that the shape of an array passes.
  int unnamed = 0;
  const auto size_text = [&](const Expr& size) {
    if (size.kind() == Expr::Kind::kLiteral) return spell_literal(size.value());
    const bool in_signature = size.kind() == Expr::Kind::kVariable &&
                              tuple_of(size.name()).empty() && symbols_.at(size.name()).depth == 1;
    if (in_signature) return *sizes.insert(size.name()).first;
    std::string name;
    do {
      name = numbered("size", ++unnamed);
    } while (taken_.contains(name) || body.find(name) != std::string::npos);
    return name;
  };
  for (const bool arrays : {true, false}) {
    for (const std::string& name : needs) {
      const Symbol& symbol = symbols_.at(name);
      // An optional scalar is passed as an array with no axes, so that the call does not read it.
      const bool is_array = !symbol.shape.empty() || is_optional(*op_, name);
      if (is_array != arrays || sizes.contains(name)) continue;
      arguments.push_back(symbol.spelling);
      parameters.push_back(
          arrays ? concat(symbol.spelling, '[', join(symbol.shape, ", ", size_text), ']')
                 : symbol.spelling);
    }
  }
  const std::string name = numbered(purpose, ++function_count_[purpose]);
  functions_.push_back(concat("fn ", name, '(', join(parameters, ", "), ')', body));
  return concat(name, '(', join(arguments, ", "), ')');
}

}  // namespace og
