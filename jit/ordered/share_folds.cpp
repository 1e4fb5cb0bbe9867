#include "jit/ordered/share_folds.h"

#include <algorithm>
#include <list>
#include <unordered_set>

#include "jit/ordered/extract.h"
#include "jit/value/estimate.h"
#include "jit/value/linear.h"

namespace og {
namespace {

/// A shorter fold is cheaper to repeat than to pass through memory.
constexpr double kLongFold = 32;
constexpr double kLargestTable = 1 << 16;

class Sharer {
 public:
  Sharer(const Body& body, Scratch& scratch) : scratch_(&scratch) {
    visit_work<Sweep>(body, [&](const Sweep& sweep) {
      if (!sweep.length.is_static()) lengths_.insert(sweep.length);
      for (const Linear::Term& term : Linear(sweep.length).terms) lengths_.insert(term.value);
      if (sweep.stop) lengths_.insert(sweep.steps_run);
    });
  }

  Body share(Body body, const Values& bound) {
    levels_.push_back(
        {bound, buffers_written(body), {*scratch_, "a fold that several stores need"}});
    Level& level = levels_.back();
    for (Work& work : body) {
      if (auto* sweep = std::get_if<Sweep>(&work.node)) {
        sweep->body = share(std::move(sweep->body), joined(bound, {sweep->step}));
      } else {
        auto& store = std::get<Store>(work.node);
        Extraction extract([&](const Value& value) { return pick(value, store); });
        store = map_values(store, std::ref(extract));
      }
      level.body.push_back(std::move(work));
    }
    body = std::move(level.body);
    levels_.pop_back();
    return body;
  }

 private:
  struct Level {
    Values bound;
    BufferSet written;
    LocalTables tables;
    Body body;
  };

  std::optional<Value> pick(const Value& value, const Store& store) {
    if (lengths_.contains(value)) return value;
    if (!value.is(Kind::kFold) ||
        (!is_dynamic(value[0]) && typical(extent_of(value[0])) < kLongFold))
      return {};
    const Values loops = variables_beyond(value, levels_.back().bound);
    auto level = std::prev(levels_.end());
    while (level != levels_.begin() && !value.depends_on(level->bound.back()) &&
           !reads_any(value, level->written)) {
      --level;
    }
    const auto is_own = [&](const Value& loop) { return contains(store.loops(), loop); };
    const bool is_computed_once = std::next(level) == levels_.end() &&
                                  loops.size() == store.loops().size() &&
                                  std::ranges::all_of(loops, is_own) && !loops.empty();
    if (is_computed_once || std::ranges::any_of(loops, is_dynamic) ||
        typical_count(loops) > kLargestTable) {
      return {};
    }
    return level->tables.read(value, loops, level->body);
  }

  Scratch* scratch_;
  /// An index that holds one of these must stay in the same terms, to be compared with it.
  std::unordered_set<Value> lengths_;
  std::list<Level> levels_;
};

}  // namespace

Program share_folds(Program program) {
  for_each_recurrence(program, [&](Recurrence& recurrence) {
    Sharer sharer(recurrence.body, program.scratch);
    recurrence.body = sharer.share(std::move(recurrence.body), recurrence.instances);
  });
  return program;
}

}  // namespace og
