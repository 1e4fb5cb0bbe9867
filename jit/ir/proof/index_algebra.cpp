#include "jit/ir/proof/index_algebra.h"

#include <algorithm>
#include <iterator>

#include "jit/support/text.h"

namespace og {
namespace {

/// Multiplying out takes exponential time, so a larger polynomial becomes an atom.
constexpr std::size_t kMostTerms = 32;
constexpr std::size_t kHighestDegree = 16;

void add_term(Polynomial& sum, const Monomial& monomial, std::uint64_t coefficient) {
  std::int64_t& total = sum.terms[monomial];
  total = static_cast<std::int64_t>(static_cast<std::uint64_t>(total) + coefficient);
  if (total == 0) sum.terms.erase(monomial);
}

bool is_small(const Polynomial& polynomial) {
  return polynomial.terms.size() <= kMostTerms &&
         std::ranges::all_of(polynomial.terms,
                             [](const auto& term) { return term.first.size() <= kHighestDegree; });
}

std::optional<Polynomial> expand(const Expr& expr,
                                 const std::vector<const IndexAlgebra::Value*>& operands) {
  if (expr.type() != Type::kInt) return std::nullopt;
  if (expr.kind() == Expr::Kind::kLiteral)
    return Polynomial::of(std::get<std::int64_t>(expr.value()));
  if (expr.is(Prim::kNeg)) return Polynomial{} - operands[0]->polynomial;
  if (expr.is(Prim::kAdd)) return operands[0]->polynomial + operands[1]->polynomial;
  if (expr.is(Prim::kSub)) return operands[0]->polynomial - operands[1]->polynomial;
  if (expr.is(Prim::kMul)) return operands[0]->polynomial * operands[1]->polynomial;
  return std::nullopt;
}

std::string spell(const Polynomial& polynomial) {
  return join(polynomial.terms, "+",
              [](const auto& term) { return concat(term.second, ':', join(term.first, "*")); });
}

}  // namespace

Polynomial Polynomial::of(std::int64_t constant) {
  return constant == 0 ? Polynomial{} : Polynomial{{{Monomial{}, constant}}};
}

std::optional<std::int64_t> Polynomial::constant() const {
  if (terms.empty()) return 0;
  if (terms.size() == 1 && terms.begin()->first.empty()) return terms.begin()->second;
  return std::nullopt;
}

Polynomial operator+(Polynomial a, const Polynomial& b) {
  for (const auto& [monomial, coefficient] : b.terms)
    add_term(a, monomial, static_cast<std::uint64_t>(coefficient));
  return a;
}

Polynomial operator-(const Polynomial& a, const Polynomial& b) {
  return a + Polynomial::of(-1) * b;
}

Polynomial operator*(const Polynomial& a, const Polynomial& b) {
  Polynomial product;
  for (const auto& [left, left_coefficient] : a.terms) {
    for (const auto& [right, right_coefficient] : b.terms) {
      Monomial monomial;
      std::ranges::merge(left, right, std::back_inserter(monomial));
      add_term(product, monomial,
               static_cast<std::uint64_t>(left_coefficient) *
                   static_cast<std::uint64_t>(right_coefficient));
    }
  }
  return product;
}

Atom IndexAlgebra::declare_loop(const std::string& variable) {
  const Atom atom = atom_loops_.size();
  atom_loops_.push_back({atom});
  values_[Expr::variable(variable, Type::kInt)] = {{{{Monomial{atom}, 1}}}, {atom}};
  return atom;
}

void IndexAlgebra::declare_let(const std::string& name, const Expr& value) {
  values_[Expr::variable(name, value.type())] = value_of(value);
}

void IndexAlgebra::declare_opaque(const std::string& name, Loops around) {
  opaque_[name] = std::move(around);
}

const IndexAlgebra::Value& IndexAlgebra::value_of(const Expr& expr) {
  if (const auto known = values_.find(expr); known != values_.end()) return known->second;
  std::vector<const Value*> operands;
  operands.reserve(expr.operands().size());
  for (const Expr& operand : expr.operands()) operands.push_back(&value_of(operand));
  const std::optional<Polynomial> expanded = expand(expr, operands);
  return values_[expr] = expanded && is_small(*expanded) ? Value{*expanded, loops_of(*expanded)}
                                                         : atom_value(expr, operands);
}

IndexAlgebra::Value IndexAlgebra::atom_value(const Expr& expr,
                                             const std::vector<const Value*>& operands) {
  const auto opaque = opaque_.find(expr.name());
  Loops loops = opaque == opaque_.end() ? Loops{} : opaque->second;
  std::vector<Expr> stand_ins;
  for (std::size_t which = 0; which < operands.size(); ++which) {
    loops.insert(operands[which]->loops.begin(), operands[which]->loops.end());
    stand_ins.push_back(
        Expr::variable(spell(operands[which]->polynomial), expr.operand(which).type()));
  }
  const auto [entry, is_new] =
      atoms_.try_emplace(expr.with_operands(std::move(stand_ins)), atom_loops_.size());
  if (is_new) atom_loops_.push_back(loops);
  return {{{{Monomial{entry->second}, 1}}}, std::move(loops)};
}

IndexAlgebra::Loops IndexAlgebra::loops_of(const Monomial& monomial) const {
  Loops loops;
  for (const Atom atom : monomial) loops.insert(atom_loops_[atom].begin(), atom_loops_[atom].end());
  return loops;
}

IndexAlgebra::Loops IndexAlgebra::loops_of(const Polynomial& polynomial) const {
  Loops loops;
  for (const auto& [monomial, coefficient] : polynomial.terms) loops.merge(loops_of(monomial));
  return loops;
}

}  // namespace og
