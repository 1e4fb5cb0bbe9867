// Ops as plain C functions, in one file that needs neither the library nor a compiler at run time.
//
// For `scale(x[N]; a) -> y[N]` with N left open, the header declares
//
//   size_t scale_workspace_size(int64_t N_size0);
//   int scale(const float* x_in0, float* y_out0, int64_t N_size0, double a_attr0, void* workspace);
#pragma once

#include <string>
#include <vector>

#include "jit/call/open_axes.h"
#include "jit/emit/variant.h"
#include "jit/ir/op.h"

namespace og {

struct StandaloneFunction {
  struct Case {
    std::vector<SizeRange> box;  // A range for each of the function's int arguments.
    Variant variant;             // For a CPU.
  };

  std::string name;
  Op op;
  Call call;                // A typical one.
  std::vector<Case> cases;  // At least one. A call takes the first whose box holds it.
};

struct StandaloneFiles {
  std::string header;
  std::string source;
};

/// The source includes the header as `<name>.h`. Throws ArgumentError if a name is no identifier
/// of C, or a call is not dense and row-major.
StandaloneFiles write_standalone(const std::string& name,
                                 const std::vector<StandaloneFunction>& functions);

}  // namespace og
