// Visiting a std::variant with one lambda for each alternative.
#pragma once

#include <utility>
#include <variant>

namespace og {

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

template <class Variant, class... Cases>
decltype(auto) match(Variant&& variant, Cases... cases) {
  return std::visit(Overloaded{std::move(cases)...}, std::forward<Variant>(variant));
}

}  // namespace og
