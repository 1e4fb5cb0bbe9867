// What the search for contractions knows of the target and of the call.
#pragma once

namespace og {

struct ContractionPolicy {
  double processors;
  bool has_narrow_results;  // As in Tiling.
  bool is_forced;           // Tests get tiles and runs at their small sizes too.
};

}  // namespace og
