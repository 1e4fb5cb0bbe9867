// How a standalone function looks to its caller.
#pragma once

#include <string>
#include <vector>

#include "jit/standalone/standalone.h"

namespace og {

struct CParameter {
  std::string type;
  std::string name;
  std::string remark;
};

struct Interface {
  explicit Interface(const StandaloneFunction& function);

  std::vector<CParameter> tensors;  // The inputs, then the outputs.
  std::vector<CParameter> sizes;
  std::vector<CParameter> reals;

  std::string workspace_declaration;
  std::string declaration;
};

/// "SCALE_OK", for the file `scale` and the status "OK".
std::string status_name(const std::string& file, std::string_view status);

std::string header_of(const std::string& file, const std::vector<StandaloneFunction>& functions);

}  // namespace og
