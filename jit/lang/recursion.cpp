#include "jit/lang/recursion.h"

#include <algorithm>
#include <set>
#include <span>

#include "jit/ir/limits.h"

namespace og::lang {
namespace {

class Search {
 public:
  explicit Search(const syntax::File& file) : file_(&file) {}

  void follow(Span call) {
    const auto callee = file_->functions.find(call.text);
    if (callee == file_->functions.end() || cleared_.contains(call.text)) return;
    const auto again = std::ranges::find(path_, call.text);
    if (again != path_.end()) {
      fail(call,
           concat("fn ", quoted(call.text), " calls itself: ",
                  join(std::span(again, path_.end()), " -> "), " -> ", call.text),
           "a fn is inlined, so it cannot recurse; use a loop or a reduction");
    }
    const Nesting nesting(depth_, kMaxInlinedDepth, call);
    path_.push_back(call.text);
    for (const Span inner : callee->second.calls) follow(inner);
    path_.pop_back();
    cleared_.insert(call.text);
  }

 private:
  const syntax::File* file_;
  std::vector<std::string_view> path_;
  std::set<std::string_view> cleared_;
  int depth_ = 0;
};

}  // namespace

void refuse_recursion(const syntax::File& file) {
  Search search(file);
  for (const auto& [name, function] : file.functions) search.follow(function.name);
}

}  // namespace og::lang
