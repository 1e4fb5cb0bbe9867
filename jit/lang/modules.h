// A source and the files that it imports, each parsed once.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "jit/lang/read.h"
#include "jit/lang/syntax.h"

namespace og::lang {

struct Module {
  std::string path;  // From the folder of the op's own source.
  std::string text;
  syntax::File file;
  /// For each name that it can use, the module that defines it: itself, or one that it imports,
  /// directly or not.
  std::map<std::string_view, const Module*> functions;
  std::map<std::string_view, const Module*> constants;
};

class Modules {
 public:
  /// Throws Mistake. What has been read so far stays, so that `explain` can show it.
  void read(std::string_view source, const Importer& importer);

  /// Each comes after those that it imports, so the op's own source is the last.
  [[nodiscard]] const std::vector<const Module*>& in_order() const { return finished_; }

  /// With the name of its file, if that is an imported one.
  [[nodiscard]] SourceError explain(const Mistake& mistake) const;

 private:
  const Module& add(std::string path, std::string_view text, const Importer& importer);
  const Module& imported(Span token, const Module& by, const Importer& importer);

  std::deque<Module> all_;
  std::vector<const Module*> unfinished_;  // Each imports the next.
  std::vector<const Module*> finished_;
};

}  // namespace og::lang
