// A test that cannot run on this machine says so, and is counted as skipped, not as passed.
#pragma once

#include <string>

namespace og::test {

/// The current test cannot run, and is about to return.
void skip(const std::string& reason);

/// Something that all tests would otherwise cover, such as a back end, is left out.
void skip_everywhere(const std::string& what, const std::string& reason);

}  // namespace og::test
