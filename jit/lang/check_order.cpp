// Words for what the proofs about scans refuse.
#include <algorithm>

#include "jit/ir/limits.h"
#include "jit/ir/proof/open_axis.h"
#include "jit/ir/proof/order.h"
#include "jit/lang/lower.h"

namespace og::lang {
namespace {

/// A read that a built-in fn makes has no place of its own, and is shown at the argument.
Span place_of(const Context& context, const Hazard& hazard) {
  const auto own = context.reads.find(hazard.read);
  const std::vector<Span>& places =
      own != context.reads.end()
          ? own->second
          : context.reads.at(Expr::variable(hazard.read.name(), hazard.read.type()));
  const auto on_line =
      std::ranges::find_if(places, [&](Span place) { return place.line >= hazard.read_line; });
  return on_line != places.end() ? *on_line : places.back();
}

[[noreturn]] void refuse(const Context& context, const Hazard& hazard) {
  const Span at = place_of(context, hazard);
  const std::string_view name = stem_of(hazard.read.name());
  const std::string_view variable = stem_of(hazard.variable);
  const std::string earlier = quoted(concat(variable, hazard.backwards ? " + 1" : " - 1"));
  const std::string unfinished =
      concat(quoted(at.text), " may not be finished: line ", hazard.write_line, " may write it ");
  switch (hazard.kind) {
    case Hazard::Kind::kIncomplete: fail_incomplete(name, at, hazard.write_line);
    case Hazard::Kind::kNoTimeAxis:
      fail(at,
           concat(quoted(name), " is read in the scan that writes it, but ", quoted(variable),
                  " is not an index of each write"),
           concat("write it at ", quoted(variable), " and read it at ", earlier,
                  ", or keep a value that changes in a 'var'"));
    case Hazard::Kind::kLaterStep:
      fail(at, concat(unfinished, "in a later step"),
           concat("read an earlier step, at an index such as ", earlier,
                  "; the ranges alone must show that it is earlier"));
    case Hazard::Kind::kSameStep:
      fail(at, concat(unfinished, "in the same step"),
           concat("read it after the statement that writes it, or read an earlier step, at an "
                  "index such as ",
                  earlier));
    case Hazard::Kind::kOtherTrip:
      fail(at, concat(unfinished, "for another value of ", quoted(variable)),
           concat("no iteration of a 'for' sees the work of another: index every access with ",
                  quoted(variable), ", declare an 'acc' inside the loop, or make the loop a scan"));
    case Hazard::Kind::kTooManyPairs:
      fail(at,
           concat("more than ", kMaxRivalWrites * kMaxRivalWrites,
                  " pairs of a read and a write of ", quoted(name), " would have to be compared"),
           "write the repeats as a loop");
  }
  throw InternalError("unknown kind of hazard");
}

}  // namespace

void check_order(const Context& context, const Op& op) {
  if (context.has_state) {
    if (const std::optional<Hazard> hazard = prove_order(op).hazard) refuse(context, *hazard);
  }
  if (context.open_sizes.empty()) return;
  if (const std::optional<std::string> misused = find_misused_open_axis(op))
    throw Mistake(context.open_sizes.at(*misused));
}

}  // namespace og::lang
